//! Gives each value a place in scratch memory, which it leaves when nothing needs it.

use std::collections::BTreeMap;

use trigsmith_runtime_nostd::kernels::{INTS, Region};

#[derive(Default)]
pub struct Arena {
    /// The start and end of each place in use.
    taken: BTreeMap<usize, usize>,
    /// The most words that were ever needed.
    pub words: usize,
}

impl Arena {
    /// The first free place that has room, which starts on a whole vector.
    pub fn take(&mut self, len: usize) -> Region {
        let (mut start, size) = (0, len.next_multiple_of(INTS));
        for (&taken, &end) in &self.taken {
            if start + size <= taken {
                break;
            }
            start = end;
        }
        self.taken.insert(start, start + size);
        self.words = self.words.max(start + size);
        Region { start, len }
    }

    pub fn release(&mut self, region: Region) {
        self.taken.remove(&region.start);
    }
}
