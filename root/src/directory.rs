//! A ROOT file's header, its folders and their keys.

use std::collections::{HashMap, HashSet};

use super::compression::Unpacker;
use super::cursor::Cursor;
use trigsmith_columnar::damaged;
use trigsmith_columnar::limits;
use trigsmith_columnar::scalar::Endian;
use trigsmith_columnar::span::Span;
use trigsmith_common::Result;
use trigsmith_common::ensure;

/// The header of a record.
pub(super) struct Key {
    pub class: String,
    pub name: String,
    /// The length of this header, and of the record after it as stored and as unpacked.
    pub header_bytes: usize,
    stored_bytes: u64,
    unpacked_bytes: u64,
    cycle: u16,
    position: u64,
}

impl Key {
    pub fn read(cursor: &mut Cursor) -> Result<Self> {
        let total = u64::from(cursor.u32()?);
        let pointer = if cursor.u16()? > 1000 { 8 } else { 4 };
        let unpacked_bytes = cursor.u32()?.into();
        let _date = cursor.u32()?;
        let (header_bytes, cycle) = (usize::from(cursor.u16()?), cursor.u16()?);
        let (position, _folder) = (cursor.number(pointer)?, cursor.number(pointer)?);
        let (class, name, _title) = (cursor.string()?, cursor.string()?, cursor.string()?);
        let stored_bytes = total.saturating_sub(header_bytes as u64);
        Ok(Self { class, name, header_bytes, stored_bytes, unpacked_bytes, cycle, position })
    }

    /// The record that the key heads.
    pub fn record(&self, file: &Span) -> Result<Unpacker> {
        self.record_at(&file.after(self.position)?)
    }

    /// The same, for a key that has been read from the start of `start`.
    pub fn record_at(&self, start: &Span) -> Result<Unpacker> {
        let stored = start.part(self.header_bytes as u64, self.stored_bytes)?;
        Ok(Unpacker::new(stored, self.unpacked_bytes))
    }

    pub fn is_ntuple(&self) -> bool {
        matches!(&*self.class, "ROOT::RNTuple" | "ROOT::Experimental::RNTuple")
    }

    fn is_tree(&self) -> bool {
        self.is_ntuple() || matches!(&*self.class, "TTree" | "TNtuple" | "TNtupleD")
    }
}

/// The latest version of each tree in every folder, named by its path.
pub(super) fn trees(file: &Span) -> Result<Vec<Key>> {
    let header = file.part(0, 64)?.bytes()?;
    let mut cursor = Cursor::new(&header, Endian::Big).jump(4)?;
    let pointer = if cursor.u32()? >= 1_000_000 { 8 } else { 4 };
    let (begin, end) = (u64::from(cursor.u32()?), cursor.number(pointer)?);
    ensure!(
        end <= file.len(),
        "the file is cut off at byte {} of {end}; copy it again",
        file.len()
    );
    let _free_list = cursor.take(pointer + 8)?;
    let top = begin + u64::from(cursor.u32()?);
    let mut walk = Walk { file, seen: HashSet::new(), trees: Vec::new() };
    walk.folder(top, "", 0)?;
    ensure!(!walk.trees.is_empty(), "the file has no TTree or RNTuple");
    Ok(walk.trees)
}

struct Walk<'a> {
    file: &'a Span,
    seen: HashSet<u64>,
    trees: Vec<Key>,
}

impl Walk<'_> {
    fn folder(&mut self, position: u64, path: &str, depth: usize) -> Result<()> {
        ensure!(depth < limits::DEPTH, "folders nest over {} deep, the limit", limits::DEPTH);
        let record = self.file.part(position, 42)?.bytes()?;
        let mut cursor = Cursor::new(&record, Endian::Big);
        let pointer = if cursor.u16()? > 1000 { 8 } else { 4 };
        let (_dates, length) = (cursor.take(8)?, cursor.u32()?);
        let _name_and_parents = cursor.take(4 + 2 * pointer)?;
        let keys = cursor.number(pointer)?;
        if keys == 0 {
            ensure!(depth > 0, "the file was never closed; let ROOT recover it, as hadd does");
            return Ok(());
        }
        ensure!(self.seen.insert(keys), "{}", damaged("a folder holds itself"));
        for key in latest_keys(&self.file.part(keys, length.into())?.bytes()?)? {
            let name = format!("{path}{}", key.name);
            if key.is_tree() {
                self.trees.push(Key { name, ..key });
            } else if key.class.starts_with("TDirectory") {
                let position = key.position.saturating_add(key.header_bytes as u64);
                self.folder(position, &format!("{name}/"), depth + 1)?;
            }
        }
        Ok(())
    }
}

/// A folder's keys. Earlier cycles of a name are backups, with fewer entries.
fn latest_keys(list: &[u8]) -> Result<Vec<Key>> {
    let mut cursor = Cursor::new(list, Endian::Big);
    Key::read(&mut cursor)?;
    let mut keys =
        (0..cursor.u32()?).map(|_| Key::read(&mut cursor)).collect::<Result<Vec<_>>>()?;
    let mut latest = HashMap::new();
    for key in &keys {
        let cycle = latest.entry(key.name.clone()).or_insert(key.cycle);
        *cycle = key.cycle.max(*cycle);
    }
    keys.retain(|key| latest[&key.name] == key.cycle);
    Ok(keys)
}
