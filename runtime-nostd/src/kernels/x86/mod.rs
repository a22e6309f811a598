//! The instruction sets of x86-64, and which of them this processor has.

/// Evaluates intrinsics, or a `transmute` between arrays of integers, in a method of an `Isa`.
macro_rules! x86 {
    ($body:expr) => {
        // SAFETY: `self` proves that the instructions exist, and any bits are valid integers.
        unsafe { $body }
    };
}

mod avx2;
mod avx512;

use core::arch::x86_64::{__cpuid, __cpuid_count, _xgetbv};
use core::sync::atomic::{AtomicU8, Ordering};

use super::isa::{Isa, Job, Level};
use super::portable::Portable;

/// Runs a job on the fastest instruction set, up to `limit`, that the processor has.
#[inline(always)]
pub fn run<J: Job>(limit: Level, job: J) -> J::Output {
    let present = present();
    if limit >= Level::Avx512 && present >= Level::Avx512 as u8 {
        avx512::Avx512(Present(())).enter(job)
    } else if limit >= Level::Avx2 && present >= Level::Avx2 as u8 {
        avx2::Avx2(Present(())).enter(job)
    } else {
        Portable.enter(job)
    }
}

/// Only [`run`] makes one, when it has seen that the instructions exist.
#[derive(Clone, Copy)]
struct Present(());

/// The best level that the processor has. It is asked only once.
#[inline(always)]
pub fn present() -> u8 {
    const UNKNOWN: u8 = u8::MAX;
    static PRESENT: AtomicU8 = AtomicU8::new(UNKNOWN);
    let mut present = PRESENT.load(Ordering::Relaxed);
    if present == UNKNOWN {
        present = ask_processor() as u8;
        PRESENT.store(present, Ordering::Relaxed);
    }
    present
}

#[cold]
fn ask_processor() -> Level {
    const POPCNT_OSXSAVE_AVX: u32 = 1 << 23 | 1 << 27 | 1 << 28;
    const AVX2: u32 = 1 << 5;
    const AVX512_F_DQ_BW_VL: u32 = 1 << 16 | 1 << 17 | 1 << 30 | 1 << 31;
    const AVX512_VBMI: u32 = 1 << 1;
    const YMM_STATE: u32 = 0b110;
    const ZMM_STATE: u32 = 0b1110_0000;
    let has = |bits: u32, wanted: u32| bits & wanted == wanted;
    if __cpuid(0).eax < 7 || !has(__cpuid(1).ecx, POPCNT_OSXSAVE_AVX) {
        return Level::Portable;
    }
    // SAFETY: OSXSAVE says that the instruction exists.
    let saved = unsafe { _xgetbv(0) } as u32;
    let more = __cpuid_count(7, 0);
    if !(has(more.ebx, AVX2) && has(saved, YMM_STATE)) {
        Level::Portable
    } else if has(more.ebx, AVX512_F_DQ_BW_VL)
        && has(more.ecx, AVX512_VBMI)
        && has(saved, ZMM_STATE)
    {
        Level::Avx512
    } else {
        Level::Avx2
    }
}
