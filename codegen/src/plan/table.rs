//! Tables on the heap.

use std::marker::PhantomData;
use std::ops::Deref;

use trigsmith_runtime_nostd::kernels::{Aligned, BYTES, Line, Plain, Store, Word, cast, cast_mut};

/// The [`Store`] of a plan.
pub struct Owned<W>(PhantomData<W>);

impl<W: Word> Store for Owned<W> {
    type Word = W;
    type List<T: Plain> = Table<T>;
}

/// A list that starts on a cache line.
pub struct Table<T> {
    lines: Vec<Line>,
    len: usize,
    entry: PhantomData<T>,
}

impl<T: Plain> From<Vec<T>> for Table<T> {
    fn from(entries: Vec<T>) -> Self {
        let mut lines = vec![Aligned([0; BYTES]); size_of_val(&*entries).div_ceil(BYTES)];
        cast_mut(&mut lines)[..entries.len()].copy_from_slice(&entries);
        Table { lines, len: entries.len(), entry: PhantomData }
    }
}

impl<T: Plain> FromIterator<T> for Table<T> {
    fn from_iter<I: IntoIterator<Item = T>>(entries: I) -> Self {
        Vec::from_iter(entries).into()
    }
}

impl<T: Plain> Deref for Table<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &cast(&self.lines)[..self.len]
    }
}
