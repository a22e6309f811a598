//! The largest input that is read. `docs/data.md` states the same figures.

/// The longest row of a CSV file, which is also how much text is parsed at a time.
pub const CSV_ROW_BYTES: usize = 4 << 20;
/// The most columns in a table, and the most values that are read from one row.
pub const COLUMNS: usize = 1 << 18;
/// The most values in one event's list, and the most bytes in one label.
pub const LIST_LENGTH: usize = 1 << 24;
/// The most that is unpacked into memory in one piece: a file's description of itself, or a page.
pub const UNPACKED_BYTES: u64 = 256 << 20;
/// The deepest nesting of folders, branches, fields or types.
pub const DEPTH: usize = 64;
