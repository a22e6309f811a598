//! The objects that describe a TTree, as ROOT 5.18 and later serialise them, and as Geant4 does.

use std::collections::HashSet;

use crate::cursor::Cursor;
use trigsmith_columnar::damaged;
use trigsmith_columnar::limits;
use trigsmith_common::Result;
use trigsmith_common::ensure;

/// Marks a count of bytes, and a tag that stands for a class.
const BYTE_COUNT: u32 = 0x4000_0000;
const CLASS_TAG: u32 = 0x8000_0000;
/// A tag is a place in the buffer, plus this.
const TAG_OFFSET: usize = 2;

/// The versions of TTree and TBranch that Geant4 writes. Their counts have 32 bits, or are floats.
const GEANT4_TREE: u16 = 5;
const GEANT4_BRANCH: u16 = 8;

/// A tree's branches, parents before children.
pub(super) struct Tree {
    pub entries: u64,
    pub branches: Vec<Branch>,
}

pub(super) struct Branch {
    pub class: String,
    pub name: String,
    /// The branch above it, by its place in the tree's list.
    pub parent: Option<usize>,
    pub entries: u64,
    pub leaves: Vec<Leaf>,
    pub has_children: bool,
    /// For a `TBranchElement`: the C++ class that it holds, and its `fType`.
    pub element: Option<(String, u32)>,
    pub baskets: Vec<Stored>,
    /// Whether the baskets are in another file.
    pub is_elsewhere: bool,
}

/// Where a basket is.
pub(super) enum Stored {
    /// The place of its key in the file.
    At(u64),
    /// Inside the tree's own record, as the last one may be, and all those of a tree filled in memory.
    Inside(Vec<u8>),
}

pub(super) struct Leaf {
    /// Its place in the buffer, by which other leaves point to it.
    pub id: usize,
    pub class: String,
    pub name: String,
    /// The values in an entry, or in each element of a list.
    pub length: usize,
    pub unsigned: bool,
    /// The leaf that holds the list's length.
    pub counter: Option<usize>,
    /// For a `TLeafElement`, the streamer's code for its type.
    pub element_type: Option<u32>,
}

/// An object that a pointer leads to.
struct Object<'a> {
    id: usize,
    class: String,
    body: Cursor<'a>,
}

impl Tree {
    /// Reads a `TTree`. The cursor's positions must count from the start of its key, as tags do.
    pub fn read(mut cursor: Cursor, class: &str) -> Result<Self> {
        if class != "TTree" {
            cursor = versioned(&mut cursor)?.1;
        }
        let (version, mut body) = versioned(&mut cursor)?;
        ensure!(
            matches!(version, GEANT4_TREE | 16..=20),
            "version {version} of TTree is not read, only 5 and 16 to 20; rewrite the file with hadd -ff"
        );
        skip_objects(&mut body, 4)?;
        let entries = count_of_entries(&mut body, version == GEANT4_TREE)?;
        let since = |first, bytes| if version >= first { bytes } else { 0 };
        body.take(36 + since(16, 8) + since(17, 4) + since(18, 8))?;
        let cluster_ranges = body.number(since(19, 4))? as usize;
        body.take(16 + since(16, 24) + since(18, 8) + since(19, 2) + 16 * cluster_ranges)?;
        skip_objects(&mut body, since(20, 1))?;
        let mut walk =
            Walk { branches: Vec::new(), seen: HashSet::new(), bytes_left: 2 * body.left() };
        for branch in objects(&mut body)?.into_iter().flatten() {
            walk.branch(branch, None, 0)?;
        }
        Ok(Self { entries, branches: walk.branches })
    }
}

struct Walk {
    branches: Vec<Branch>,
    seen: HashSet<usize>,
    /// Pointers could lead to the same bytes again and again, so what is copied is counted.
    bytes_left: usize,
}

impl Walk {
    fn branch(&mut self, object: Object, parent: Option<usize>, depth: usize) -> Result<()> {
        ensure!(depth < limits::DEPTH, "branches nest over {} deep, the limit", limits::DEPTH);
        self.visit(object.id)?;
        let Object { class, body: mut outer, .. } = object;
        // Other classes start with a TBranch, and go on with their own members.
        let mut outer_version = 0;
        if class != "TBranch" {
            (outer_version, outer) = versioned(&mut outer)?;
        }
        let (mut branch, children) = self.base_branch(&mut outer, class)?;
        if branch.class == "TBranchElement" {
            let held = outer.string()?;
            if outer_version > 1 {
                let (_parent, _clones, _checksum) =
                    (outer.string()?, outer.string()?, outer.u32()?);
            }
            let _version_and_id = outer.take(if outer_version >= 10 { 6 } else { 8 })?;
            branch.element = Some((held, outer.u32()?));
        }
        let place = self.branches.len();
        self.branches.push(Branch { parent, ..branch });
        children.into_iter().try_for_each(|child| self.branch(child, Some(place), depth + 1))
    }

    fn base_branch<'a>(
        &mut self,
        cursor: &mut Cursor<'a>,
        class: String,
    ) -> Result<(Branch, Vec<Object<'a>>)> {
        let (version, mut body) = versioned(cursor)?;
        ensure!(
            matches!(version, GEANT4_BRANCH | 10..=13),
            "version {version} of {class} is not read"
        );
        let is_old = version == GEANT4_BRANCH;
        let word = if is_old { 4 } else { 8 };
        let name = named(&mut body)?;
        skip_objects(&mut body, 1)?;
        let (_settings, written, _entry_number) =
            (body.take(12)?, body.u32()? as usize, body.take(word)?);
        skip_objects(&mut body, usize::from(version >= 13))?;
        let (_offset, slots, _split_level) = (body.u32()?, body.u32()? as usize, body.u32()?);
        let entries = count_of_entries(&mut body, is_old)?;
        let _first_entry_and_sizes = body.take(if version >= 11 { 24 } else { 16 })?;
        let children: Vec<_> = objects(&mut body)?.into_iter().flatten().collect();
        let leaves = objects(&mut body)?.into_iter().flatten().map(|leaf| self.leaf(leaf));
        let leaves = leaves.collect::<Result<_>>()?;
        let mut inside = objects(&mut body)?.into_iter();
        // Each of three arrays follows a flag: the baskets' sizes, first entries and places.
        body.take(2 + (4 + word) * slots)?;
        let place_bytes = if body.u8()? == 2 { 8 } else { word };
        let mut places = body.part(place_bytes * slots)?;
        let mut baskets = Vec::new();
        for index in 0..=written {
            let place = if index < written { places.number(place_bytes)? } else { 0 };
            match inside.next().flatten() {
                Some(mut basket) if place == 0 => {
                    baskets.push(Stored::Inside(self.copy(&mut basket.body)?))
                }
                _ if index < written => baskets.push(Stored::At(place)),
                _ => {}
            }
        }
        let (is_elsewhere, has_children) = (!body.string()?.is_empty(), !children.is_empty());
        let (element, parent) = (None, None);
        let branch = Branch {
            class,
            name,
            entries,
            leaves,
            has_children,
            element,
            baskets,
            parent,
            is_elsewhere,
        };
        Ok((branch, children))
    }

    fn leaf(&mut self, Object { id, class, mut body }: Object) -> Result<Leaf> {
        self.visit(id)?;
        let mut outer = versioned(&mut body)?.1;
        let mut base = versioned(&mut outer)?.1;
        let name = named(&mut base)?;
        let (length, _sizes_and_range) = (base.u32()? as usize, base.take(9)?);
        let unsigned = base.u8()? != 0;
        let counter = pointer(&mut base)?.map(|counter| counter.id);
        let element_type = if class == "TLeafElement" { Some(outer.u64()? as u32) } else { None };
        Ok(Leaf { id, class, name, length, unsigned, counter, element_type })
    }

    fn visit(&mut self, id: usize) -> Result<()> {
        ensure!(self.seen.insert(id), "{}", damaged("a branch or a leaf is listed twice"));
        ensure!(
            self.seen.len() <= 2 * limits::COLUMNS,
            "over {} branches, the limit",
            limits::COLUMNS
        );
        Ok(())
    }

    fn copy(&mut self, body: &mut Cursor) -> Result<Vec<u8>> {
        let left = self.bytes_left.checked_sub(body.left());
        self.bytes_left = left.ok_or_else(|| damaged("a basket is listed twice"))?;
        Ok(body.take(body.left())?.to_vec())
    }
}

fn count_of_entries(cursor: &mut Cursor, is_float: bool) -> Result<u64> {
    cursor.u64().map(|bits| if is_float { f64::from_bits(bits) as u64 } else { bits })
}

/// Takes an object that starts with its length and version.
fn versioned<'a>(cursor: &mut Cursor<'a>) -> Result<(u16, Cursor<'a>)> {
    let count = cursor.u32()?;
    ensure!(count & BYTE_COUNT != 0, "{}", damaged("an object has no length"));
    let mut body = cursor.part((count & !BYTE_COUNT) as usize)?;
    Ok((body.u16()?, body))
}

fn skip_objects(cursor: &mut Cursor, count: usize) -> Result<()> {
    (0..count).try_for_each(|_| versioned(cursor).map(drop))
}

fn skip_tobject(cursor: &mut Cursor) -> Result<()> {
    const IS_REFERENCED: u32 = 1 << 4;
    let (_version_and_id, bits) = (cursor.take(6)?, cursor.u32()?);
    cursor.take(if bits & IS_REFERENCED != 0 { 2 } else { 0 }).map(drop)
}

/// Takes a `TNamed`, and gives its name.
fn named(cursor: &mut Cursor) -> Result<String> {
    let mut body = versioned(cursor)?.1;
    skip_tobject(&mut body)?;
    body.string()
}

/// Takes a `TObjArray`.
fn objects<'a>(cursor: &mut Cursor<'a>) -> Result<Vec<Option<Object<'a>>>> {
    let mut body = versioned(cursor)?.1;
    skip_tobject(&mut body)?;
    let (_name, count, _lower_bound) = (body.string()?, body.u32()?, body.u32()?);
    ensure!(count <= 1 << 22, "{}", damaged("an array is too long"));
    (0..count).map(|_| pointer(&mut body)).collect()
}

/// Takes a pointer: null, an object, or the tag of an object that was written earlier.
fn pointer<'a>(cursor: &mut Cursor<'a>) -> Result<Option<Object<'a>>> {
    let mut ahead = *cursor;
    match ahead.u32()? {
        count if count & BYTE_COUNT != 0 => object(cursor).map(Some),
        tag => {
            *cursor = ahead;
            let place = (tag as usize).checked_sub(TAG_OFFSET);
            place.map(|place| object(&mut cursor.jump(place)?)).transpose()
        }
    }
}

/// Takes an object that starts with its length and its class, which is a name or a tag.
fn object<'a>(cursor: &mut Cursor<'a>) -> Result<Object<'a>> {
    let id = cursor.position;
    let count = cursor.u32()? & !BYTE_COUNT;
    let mut body = cursor.part(count as usize)?;
    let class = match body.u32()? {
        u32::MAX => class_name(&mut body)?,
        tag => class_name(&mut body.jump((tag & !CLASS_TAG) as usize + 4 - TAG_OFFSET)?)?,
    };
    Ok(Object { id, class, body })
}

fn class_name(cursor: &mut Cursor) -> Result<String> {
    let mut name = String::new();
    while let byte @ 1.. = cursor.u8()? {
        ensure!(name.len() < 256, "{}", damaged("a class's name"));
        name.push(byte.into());
    }
    Ok(name)
}
