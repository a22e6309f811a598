//! Scratch memory without an allocator: on the stack, or for a large model in a static.

use core::ops::{Deref, DerefMut};

use super::isa::BYTES;
use super::memory::{Aligned, Line};

/// `LINES` of scratch memory on the stack.
pub struct Stack<const LINES: usize>([Line; LINES]);

impl<const LINES: usize> Stack<LINES> {
    /// Zeroed memory.
    pub const ZERO: Self = Stack([Aligned([0; BYTES]); LINES]);
}

impl<const LINES: usize> Deref for Stack<LINES> {
    type Target = [Line];

    #[inline(always)]
    fn deref(&self) -> &[Line] {
        &self.0
    }
}

impl<const LINES: usize> DerefMut for Stack<LINES> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Line] {
        &mut self.0
    }
}

#[cfg(target_has_atomic = "8")]
pub use self::shelf::Shelf;

#[cfg(target_has_atomic = "8")]
mod shelf {
    use core::cell::UnsafeCell;
    use core::ops::{Deref, DerefMut};
    use core::sync::atomic::{AtomicBool, Ordering};

    use super::{Line, Stack};

    /// `COPIES` of a scratch memory that is too large for a stack, which threads borrow in turn.
    /// A copy that is never borrowed takes only address space.
    pub struct Shelf<const LINES: usize, const COPIES: usize>([Slot<LINES>; COPIES]);

    struct Slot<const LINES: usize> {
        lent: AtomicBool,
        lines: UnsafeCell<Stack<LINES>>,
    }

    // SAFETY: `lines` is reached only through the one `Loan` that set `lent`.
    unsafe impl<const LINES: usize> Sync for Slot<LINES> {}

    struct Loan<'a, const LINES: usize>(&'a Slot<LINES>);

    impl<const LINES: usize, const COPIES: usize> Shelf<LINES, COPIES> {
        /// A shelf with nothing lent, for a static.
        pub const fn full() -> Self {
            Shelf(
                [const { Slot { lent: AtomicBool::new(false), lines: UnsafeCell::new(Stack::ZERO) } };
                    COPIES],
            )
        }

        /// Borrows a copy, and waits if all are lent.
        pub fn borrow(&self) -> impl DerefMut<Target = [Line]> + '_ {
            loop {
                if let Some(slot) =
                    self.0.iter().find(|slot| !slot.lent.swap(true, Ordering::Acquire))
                {
                    return Loan(slot);
                }
                core::hint::spin_loop();
            }
        }
    }

    impl<const LINES: usize> Deref for Loan<'_, LINES> {
        type Target = [Line];

        fn deref(&self) -> &[Line] {
            // SAFETY: this is the slot's only loan.
            unsafe { &*self.0.lines.get() }
        }
    }

    impl<const LINES: usize> DerefMut for Loan<'_, LINES> {
        fn deref_mut(&mut self) -> &mut [Line] {
            // SAFETY: this is the slot's only loan.
            unsafe { &mut *self.0.lines.get() }
        }
    }

    impl<const LINES: usize> Drop for Loan<'_, LINES> {
        fn drop(&mut self) {
            self.0.lent.store(false, Ordering::Release);
        }
    }
}
