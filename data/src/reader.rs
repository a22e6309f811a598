//! Reads blocks of events from one file after another.

use std::path::{Path, PathBuf};

use crate::formats::{self, Blocks};
use crate::matching::Header;
use crate::{Columns, Events, Features, Progress, Result, Wanted};
use trigsmith_common::{ensure, invalid};

/// Blocks of events from all the files in order, in constant memory.
///
/// No block is empty or spans two files. A file without rows is an error, and the first error is
/// the last item.
pub struct Reader<'a> {
    options: Columns,
    wanted: Wanted,
    progress: &'a dyn Progress,
    /// What the model calls the features.
    names: Vec<String>,
    /// What the first file calls them.
    first_names: Vec<String>,
    current: Option<OpenFile>,
    later: std::vec::IntoIter<(PathBuf, u64)>,
}

struct OpenFile {
    path: PathBuf,
    blocks: Box<dyn Blocks>,
    has_rows: bool,
    /// The file's size, and how much of that has been reported as progress.
    bytes: u64,
    reported: u64,
}

impl<'a> Reader<'a> {
    pub(crate) fn open(
        options: &Columns,
        wanted: &Wanted,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        // A mistyped last file should not come to light only after the others have been read.
        let sized = |path: &PathBuf| match formats::size(path) {
            Ok(bytes) => Ok((path.clone(), bytes)),
            Err(error) => Err(error.at(path.display())),
        };
        let files = options.data.iter().map(sized).collect::<Result<Vec<_>>>()?;
        let total = files.iter().map(|(_, bytes)| bytes).sum();
        let mut later = files.into_iter();
        let (first, bytes) =
            later.next().ok_or_else(|| invalid!("no events: give a file with [[data]]"))?;
        let mut reader = Self {
            options: options.clone(),
            wanted: wanted.clone(),
            progress,
            names: Vec::new(),
            first_names: Vec::new(),
            current: None,
            later,
        };
        reader.start(&first, bytes).map_err(|error| error.at(first.display()))?;
        reader.names = match &wanted.features {
            Features::Named(names) => names.clone(),
            _ => reader.first_names.clone(),
        };
        progress.start("Reading events", Some(total).filter(|&total| total > 0));
        Ok(reader)
    }

    /// The names of the features: the model's, or else the columns'.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    fn start(&mut self, path: &Path, bytes: u64) -> Result<()> {
        let table = formats::open(path)?;
        let header = Header::new(table.columns());
        let selection = if self.first_names.is_empty() {
            let selection = header.select(&self.options, &self.wanted)?;
            self.first_names = header.names(&selection.features);
            selection
        } else {
            header.select_like(&self.first_names, &self.options, &self.wanted)?
        };
        let blocks = table.read(selection)?;
        self.current =
            Some(OpenFile { path: path.into(), blocks, has_rows: false, bytes, reported: 0 });
        Ok(())
    }

    fn next_block(&mut self) -> Result<Option<Events>> {
        while let Some(file) = &mut self.current {
            let path = file.path.display();
            if let Some(block) = file.blocks.next().map_err(|error| error.at(&path))? {
                let done = ((block.share_read * file.bytes as f64) as u64).min(file.bytes);
                self.progress.advance(done.saturating_sub(file.reported))?;
                file.reported = file.reported.max(done);
                let mut events = block.into_events(&file.path, &self.names)?;
                events.starts_file = !std::mem::replace(&mut file.has_rows, true);
                if let Some(marker) = self.options.missing.and_then(crate::Missing::number) {
                    events.mark_missing(marker);
                }
                return Ok(Some(events));
            }
            ensure!(file.has_rows, "{path}: the file has no rows of events");
            self.current = None;
            if let Some((path, bytes)) = self.later.next() {
                self.start(&path, bytes).map_err(|error| error.at(path.display()))?;
            }
        }
        Ok(None)
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Events>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_block().inspect_err(|_| self.current = None).transpose()
    }
}
