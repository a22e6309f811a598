//! Rewrites Universal Binary JSON as JSON text, so that one schema reads both.

use crate::Result;
use crate::errors::At;
use crate::limits::MAX_NESTING;

pub fn to_json(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut reader = Reader { rest: bytes, json: vec![] };
    let outcome = reader.byte().and_then(|marker| reader.value(marker, 0));
    outcome.at(|| format!("not a whole XGBoost file: byte {}", bytes.len() - reader.rest.len()))?;
    Ok(reader.json)
}

struct Reader<'a> {
    rest: &'a [u8],
    json: Vec<u8>,
}

impl Reader<'_> {
    fn value(&mut self, marker: u8, depth: usize) -> Result<()> {
        match marker {
            b'Z' => self.write(()),
            b'T' | b'F' => self.write(marker == b'T'),
            b'd' => self.take().map(|bytes| self.real(f32::from_be_bytes(bytes).into()))?,
            b'D' => self.take().map(|bytes| self.real(f64::from_be_bytes(bytes)))?,
            b'S' => self.text()?,
            b'[' | b'{' if depth == MAX_NESTING => {
                unsupported!("it nests deeper than the limit of {MAX_NESTING}")
            }
            b'[' => self.container(*b"[]", depth + 1)?,
            b'{' => self.container(*b"{}", depth + 1)?,
            _ => self.integer(marker).map(|number| self.write(number))?,
        }
        Ok(())
    }

    fn container(&mut self, [open, close]: [u8; 2], depth: usize) -> Result<()> {
        let shared_marker = if self.eat(b'$') { Some(self.byte()?) } else { None };
        let count = if self.eat(b'#') { Some(self.length()?) } else { None };
        if matches!(shared_marker, Some(b'Z' | b'T' | b'F')) {
            invalid!("a list's entries take no bytes");
        }
        self.json.push(open);
        for done in 0.. {
            if count.map_or_else(|| self.eat(close), |count| done == count) {
                break;
            }
            if done > 0 {
                self.json.push(b',');
            }
            if open == b'{' {
                self.text()?;
                self.json.push(b':');
            }
            let marker = shared_marker.map_or_else(|| self.byte(), Ok)?;
            self.value(marker, depth)?;
        }
        self.json.push(close);
        Ok(())
    }

    fn integer(&mut self, marker: u8) -> Result<i64> {
        Ok(match marker {
            b'i' => i8::from_be_bytes(self.take()?).into(),
            b'U' | b'C' => self.byte()?.into(),
            b'I' => i16::from_be_bytes(self.take()?).into(),
            b'l' => i32::from_be_bytes(self.take()?).into(),
            b'L' => i64::from_be_bytes(self.take()?),
            _ => invalid!("{:?} is not a UBJSON marker that fits here", char::from(marker)),
        })
    }

    /// A count of things that each take at least a byte.
    fn length(&mut self) -> Result<usize> {
        let marker = self.byte()?;
        match usize::try_from(self.integer(marker)?) {
            Ok(length) if length <= self.rest.len() => Ok(length),
            _ => invalid!("a length runs past the end of the file"),
        }
    }

    fn text(&mut self) -> Result<()> {
        let length = self.length()?;
        let (text, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.write(String::from_utf8_lossy(text));
        Ok(())
    }

    fn real(&mut self, number: f64) {
        self.write(number.clamp(f64::MIN, f64::MAX));
    }

    fn write(&mut self, value: impl serde::Serialize) {
        serde_json::to_writer(&mut self.json, &value).expect("writing to memory cannot fail");
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    fn byte(&mut self) -> Result<u8> {
        self.take().map(u8::from_be_bytes)
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let Some((bytes, rest)) = self.rest.split_first_chunk() else {
            invalid!("the file is cut off");
        };
        self.rest = rest;
        Ok(*bytes)
    }
}
