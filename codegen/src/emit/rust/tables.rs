//! The generated file of constant tables. Large ones go in binary files, which rustc reads at once.

use std::collections::HashMap;
use std::fmt::Write;

use proc_macro2::Ident;
use quote::format_ident;

use crate::emit::File;

/// The most numbers in a table that is written as text.
const MAX_TEXT: usize = 1 << 14;
const LINE_WIDTH: usize = 100;

const HEADER: &str = "//! The model's constants. `kernels` says how each is laid out.\n\n\
                      use super::kernels::Aligned;\n";
const LITTLE_ENDIAN: &str = "\nconst _: () = assert!(cfg!(target_endian = \"little\"), \"the tables are little-endian\");\n";

/// A number, or an array of entries.
pub trait Entry {
    /// The Rust type of its numbers.
    const NUMBER: &str;
    /// How many numbers it has.
    const COUNT: usize;

    fn write_bytes(&self, bytes: &mut Vec<u8>);
    fn write_text(&self, numbers: &mut Vec<String>);
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Entry for $number {
            const NUMBER: &str = stringify!($number);
            const COUNT: usize = 1;

            fn write_bytes(&self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_le_bytes());
            }

            fn write_text(&self, numbers: &mut Vec<String>) {
                numbers.push(format!("{self:?}").replace("NaN", concat!(stringify!($number), "::NAN")));
            }
        }
    )*};
}

numbers!(u8 i16 u32 i32 i64 f32 f64);

impl<T: Entry, const N: usize> Entry for [T; N] {
    const NUMBER: &str = T::NUMBER;
    const COUNT: usize = N * T::COUNT;

    fn write_bytes(&self, bytes: &mut Vec<u8>) {
        self.iter().for_each(|entry| entry.write_bytes(bytes));
    }

    fn write_text(&self, numbers: &mut Vec<String>) {
        self.iter().for_each(|entry| entry.write_text(numbers));
    }
}

#[derive(Default)]
pub struct Tables {
    text: String,
    binaries: Vec<File>,
    names: HashMap<(&'static str, Vec<u8>), String>,
}

impl Tables {
    /// Adds a table under `name`, or gives the name of one that is equal to it.
    pub fn add<T: Entry>(&mut self, name: &str, entries: &[T]) -> Ident {
        let mut bytes = vec![];
        entries.iter().for_each(|entry| entry.write_bytes(&mut bytes));
        let key = (T::NUMBER, bytes);
        if !self.names.contains_key(&key) {
            let (number, count) = (T::NUMBER, entries.len() * T::COUNT);
            let (array, value) = if count <= MAX_TEXT {
                (format!("[{number}; {count}]"), format!("[{}\n]", lines(entries)))
            } else {
                let path = format!("tables/{name}.bin");
                self.binaries.push(File::new(&path, key.1.clone()));
                (format!("[u8; {}]", key.1.len()), format!("*include_bytes!({path:?})"))
            };
            let name = name.to_uppercase();
            let _ =
                write!(self.text, "\npub static {name}: Aligned<{array}> = Aligned({value});\n");
            self.names.insert(key.clone(), name);
        }
        format_ident!("{}", self.names[&key])
    }

    /// The source file, and the binary files that it includes.
    pub fn finish(self) -> (String, Vec<File>) {
        let check = if self.binaries.is_empty() { "" } else { LITTLE_ENDIAN };
        ([HEADER, check, &self.text].concat(), self.binaries)
    }
}

/// Fills lines with numbers. The pretty-printer would give each negative one a line of its own.
fn lines<T: Entry>(entries: &[T]) -> String {
    let mut numbers = vec![];
    entries.iter().for_each(|entry| entry.write_text(&mut numbers));
    let (mut text, mut column) = (String::new(), LINE_WIDTH);
    for number in numbers {
        if column + number.len() + 2 > LINE_WIDTH {
            text += "\n   ";
            column = 3;
        }
        column += number.len() + 2;
        let _ = write!(text, " {number},");
    }
    text
}
