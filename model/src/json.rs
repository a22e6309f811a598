//! Versioned JSON files, laid out so that people can read and diff them.

use std::io::{self, Write};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::ser::Formatter;

/// A kind of file that trigsmith stores: `{"format": name, "version": version, "content": ...}`.
pub struct Stored {
    /// What the file holds.
    pub name: &'static str,
    /// The newest version. Each adds to the one before, so all of them are read alike.
    pub newest: u32,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: String,
    version: u32,
    content: T,
}

impl Stored {
    /// The file's bytes. `version` is the oldest that can hold the content, so that content which
    /// an earlier release wrote keeps its bytes and its hash.
    pub fn write<T: Serialize>(&self, version: u32, content: &T) -> Vec<u8> {
        let envelope = Envelope { format: self.name.into(), version, content };
        let mut bytes = vec![];
        let mut serializer = serde_json::Serializer::with_formatter(&mut bytes, Layout::default());
        envelope.serialize(&mut serializer).expect("stored types have only text as keys");
        bytes.push(b'\n');
        bytes
    }

    /// Reads a file, or says why it is not one of this kind and version.
    pub fn read<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, String> {
        match serde_json::from_slice::<Envelope<T>>(bytes) {
            Ok(envelope) => self.expect(&envelope).map(|()| envelope.content),
            Err(error) => {
                // Another version explains the failure better than the first unknown key does.
                if let Ok(envelope) = serde_json::from_slice::<Envelope<IgnoredAny>>(bytes) {
                    self.expect(&envelope)?;
                }
                Err(format!("not a whole {} file: {error}", self.name))
            }
        }
    }

    fn expect<T>(&self, found: &Envelope<T>) -> Result<(), String> {
        if found.format != self.name {
            return Err(format!("this is a {:?} file, not a {} file", found.format, self.name));
        }
        if !(1..=self.newest).contains(&found.version) {
            return Err(format!(
                "this {} file has version {}, and this release reads up to version {}: upgrade trigsmith",
                self.name, found.version, self.newest
            ));
        }
        Ok(())
    }
}

/// Starts a line for each object in a list and for each outer key, and keeps the rest together.
#[derive(Default)]
struct Layout {
    /// For each open container, whether it is a list.
    open: Vec<bool>,
}

impl Layout {
    fn new_line(&self, writer: &mut (impl Write + ?Sized)) -> io::Result<()> {
        write!(writer, "\n{:1$}", "", self.open.len())
    }
}

impl Formatter for Layout {
    fn begin_array<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open.push(true);
        writer.write_all(b"[")
    }

    fn end_array<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open.pop();
        writer.write_all(b"]")
    }

    fn begin_object<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        if self.open.last() == Some(&true) {
            self.new_line(writer)?;
        }
        self.open.push(false);
        writer.write_all(b"{")
    }

    fn end_object<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open.pop();
        writer.write_all(b"}")
    }

    fn begin_object_key<W>(&mut self, writer: &mut W, first: bool) -> io::Result<()>
    where
        W: Write + ?Sized,
    {
        if !first {
            writer.write_all(b",")?;
        }
        if self.open.len() <= 2 { self.new_line(writer) } else { Ok(()) }
    }
}
