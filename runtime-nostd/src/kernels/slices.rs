//! Ways to cut up a slice that cannot panic, and so leave no panic code behind, nor divide.

use core::iter::from_fn;
use core::mem;

/// Takes the first `count` entries off a list.
#[inline(always)]
pub fn take<'a, T>(list: &mut &'a [T], count: usize) -> Option<&'a [T]> {
    let (first, rest) = list.split_at_checked(count)?;
    *list = rest;
    Some(first)
}

/// The `len` entries from `start`.
#[inline(always)]
pub fn part<T>(list: &[T], start: usize, len: usize) -> Option<&[T]> {
    list.get(start..)?.get(..len)
}

/// The `len` entries from `start`, to change.
#[inline(always)]
pub fn part_mut<T>(list: &mut [T], start: usize, len: usize) -> Option<&mut [T]> {
    list.get_mut(start..)?.get_mut(..len)
}

/// The whole rows of `len` entries.
#[inline(always)]
pub fn rows<T>(mut list: &[T], len: usize) -> impl Iterator<Item = &[T]> {
    from_fn(move || take(&mut list, len).filter(|_| len > 0))
}

/// The whole rows of `len` entries, to change.
#[inline(always)]
pub fn rows_mut<T>(mut list: &mut [T], len: usize) -> impl Iterator<Item = &mut [T]> {
    from_fn(move || take_mut(&mut list, len))
}

/// Pieces of `len` entries, of which the last may be shorter.
#[inline(always)]
pub fn pieces<T>(mut list: &[T], len: usize) -> impl Iterator<Item = &[T]> {
    from_fn(move || {
        let len = len.min(list.len());
        take(&mut list, len).filter(|_| len > 0)
    })
}

/// The same, to change.
#[inline(always)]
pub fn pieces_mut<T>(mut list: &mut [T], len: usize) -> impl Iterator<Item = &mut [T]> {
    from_fn(move || {
        let len = len.min(list.len());
        take_mut(&mut list, len)
    })
}

#[inline(always)]
fn take_mut<'a, T>(list: &mut &'a mut [T], count: usize) -> Option<&'a mut [T]> {
    let (first, rest) = mem::take(list).split_at_mut_checked(count)?;
    *list = rest;
    (count > 0).then_some(first)
}
