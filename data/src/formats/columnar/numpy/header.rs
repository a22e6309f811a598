//! The header of a `.npy` file, which is a Python literal.

use std::io::Read;

use crate::{Result, limits};
use trigsmith_columnar::damaged;
use trigsmith_columnar::scalar::{Endian, Scalar};
use trigsmith_columnar::span::read_whole;
use trigsmith_common::{ensure, invalid};

/// What the header says.
pub(super) struct Header {
    /// The parts of one element. A plain array has one, without a name.
    pub members: Vec<Member>,
    pub shape: Vec<usize>,
    pub fortran_order: bool,
    /// The header's own length.
    pub bytes: u64,
}

/// A part of an element.
pub(super) struct Member {
    pub name: String,
    /// As NumPy writes it, such as `<f4`.
    pub code: String,
    pub kind: Kind,
    pub endian: Endian,
    /// The bytes of one value, and the number of values.
    pub size: usize,
    pub count: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Number(Scalar),
    Bytes,
    Utf32,
    /// Python objects, stored as a pickle.
    Object,
    Other,
}

/// A Python literal. Tuples, lists and dictionaries are all sequences.
enum Literal {
    Word(String),
    Sequence(Vec<Literal>),
}

impl Header {
    pub fn read(reader: &mut impl Read) -> Result<Self> {
        let start = read_whole(&mut *reader, 8)?;
        ensure!(start.starts_with(b"\x93NUMPY"), "this is not a NumPy array");
        ensure!((1..=3).contains(&start[6]), "version {} of the .npy format is not read", start[6]);
        let digits = read_whole(&mut *reader, if start[6] == 1 { 2 } else { 4 })?;
        let length = digits.iter().rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
        ensure!(length <= 1 << 24, "a header of {length} bytes is over the limit of 16 MiB");
        let text = read_whole(reader, length)?;
        // Version 3 is UTF-8, and those before it are Latin-1.
        let text = match start[6] {
            3 => String::from_utf8_lossy(&text).into_owned(),
            _ => text.into_iter().map(char::from).collect(),
        };
        let bytes = 8 + digits.len() as u64 + length;
        let entries = Literal::take(&mut text.as_str(), 0);
        entries
            .and_then(|entries| Self::new(&entries, bytes))
            .ok_or_else(|| invalid!("{}, or its fields are nested", damaged("the NumPy header")))
    }

    fn new(entries: &Literal, bytes: u64) -> Option<Self> {
        let pairs = entries.items()?.as_chunks().0;
        let entry = |key| pairs.iter().find(|[name, _]| name.word() == Some(key)).map(|[_, v]| v);
        let members = match entry("descr")? {
            Literal::Word(code) => vec![Member::new("", code, 1)?],
            Literal::Sequence(fields) => {
                fields.iter().map(Member::of_field).collect::<Option<_>>()?
            }
        };
        let fortran_order = entry("fortran_order")?.word()? == "True";
        Some(Self { members, shape: entry("shape")?.numbers()?, fortran_order, bytes })
    }
}

impl Member {
    fn of_field(field: &Literal) -> Option<Self> {
        match field.items()? {
            [name, code] => Self::new(name.word()?, code.word()?, 1),
            [name, code, shape] => {
                Self::new(name.word()?, code.word()?, product(&shape.numbers()?)?)
            }
            _ => None,
        }
    }

    fn new(name: &str, code: &str, count: usize) -> Option<Self> {
        let (order, rest) = code.split_at_checked(1)?;
        let (letter, digits) = rest.split_at_checked(1)?;
        let size: usize = if letter == "O" { 8 } else { digits.split('[').next()?.parse().ok()? };
        let number = |scalar: Option<Scalar>| scalar.map_or(Kind::Other, Kind::Number);
        let (kind, size) = match letter {
            "b" if size == 1 => (Kind::Number(Scalar::Bool), size),
            "i" | "u" => (number(Scalar::integer(size, letter == "i")), size),
            "f" => (number(Scalar::float(size)), size),
            "S" => (Kind::Bytes, size),
            "U" => (Kind::Utf32, size.checked_mul(4)?),
            "O" => (Kind::Object, size),
            _ => (Kind::Other, size),
        };
        let endian = if order == ">" { Endian::Big } else { Endian::Little };
        Some(Self { name: name.into(), code: code.into(), kind, endian, size, count })
    }
}

pub(super) fn product(numbers: &[usize]) -> Option<usize> {
    numbers.iter().try_fold(1, |product: usize, number| product.checked_mul(*number))
}

impl Literal {
    fn take(text: &mut &str, depth: usize) -> Option<Self> {
        let first = text.chars().next().filter(|_| depth < limits::DEPTH)?;
        let (word, rest) = match first {
            '(' | '[' | '{' => return Self::take_sequence(text, depth),
            '\'' | '"' => text[1..].split_once(first)?,
            _ => text.split_at(text.find(|c: char| !c.is_alphanumeric()).filter(|&end| end > 0)?),
        };
        *text = rest;
        Some(Self::Word(word.replace("\\\\", "\\")))
    }

    fn take_sequence(text: &mut &str, depth: usize) -> Option<Self> {
        let mut items = Vec::new();
        *text = &text[1..];
        loop {
            *text = text.trim_start_matches([' ', ',', ':']);
            if let Some(rest) = text.strip_prefix([')', ']', '}']) {
                *text = rest;
                return Some(Self::Sequence(items));
            }
            items.push(Self::take(text, depth + 1)?);
        }
    }

    fn word(&self) -> Option<&str> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }

    fn items(&self) -> Option<&[Self]> {
        if let Self::Sequence(items) = self { Some(items) } else { None }
    }

    /// Python 2 wrote its numbers as `3L`.
    fn numbers(&self) -> Option<Vec<usize>> {
        self.items()?.iter().map(|item| item.word()?.trim_end_matches('L').parse().ok()).collect()
    }
}
