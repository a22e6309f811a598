//! Firmware that runs `predict` on each event of a file on the host, and writes what it gave and
//! took. All its own code is in `.harness`, so the rest of the flash belongs to the model.

#![no_std]
#![no_main]

use core::arch::{asm, global_asm, naked_asm};
use core::mem::MaybeUninit;

use model::{INPUTS, Input, OUTPUTS, Output};

type Infer = extern "C" fn(&[Input; INPUTS], &mut [Output; OUTPUTS]);

const PAINT: u32 = 0x5aa5_c33c;

const OPEN: usize = 0x01;
const WRITE: usize = 0x05;
const READ: usize = 0x06;
const EXIT: usize = 0x18;
const SUCCESS: usize = 0x20026;
const FAILURE: usize = 0x20023;

#[unsafe(link_section = ".harness.names")]
static NAMES: [[u8; 8]; 2] = [*b"samples\0", *b"results\0"];

unsafe extern "C" {
    static model_start: u8;
    static model_end: u8;
    static mut stack_floor: u32;
}

#[cfg(target_arch = "arm")]
mod board {
    use super::*;

    global_asm!(
        ".section .vectors, \"a\"",
        ".word stack_top, {main}",
        ".rept 14",
        ".word {fault}",
        ".endr",
        main = sym main,
        fault = sym fault,
    );

    #[inline(always)]
    pub unsafe fn semihost(operation: usize, argument: usize) -> usize {
        let answer;
        unsafe { asm!("bkpt 0xab", inout("r0") operation => answer, in("r1") argument) };
        answer
    }

    #[inline(always)]
    pub fn stack_pointer() -> usize {
        let pointer;
        unsafe { asm!("mov {}, sp", out(reg) pointer) };
        pointer
    }

    #[inline(always)]
    unsafe fn write(address: usize, value: u32) {
        unsafe { (address as *mut u32).write_volatile(value) }
    }

    /// Starts a 32-bit timer: the MPS2's, after turning the FPU on, or the nRF51's.
    #[inline(always)]
    pub unsafe fn start_clock() {
        unsafe {
            if cfg!(target_abi = "eabihf") {
                write(0xe000_ed88, 0xf << 20);
                write(0x4000_0008, u32::MAX);
                write(0x4000_0000, 1);
            } else {
                write(0x4000_8508, 3);
                write(0x4000_8510, 0);
                write(0x4000_8000, 1);
            }
        }
    }

    #[inline(always)]
    pub unsafe fn clock() -> u32 {
        unsafe {
            if cfg!(target_abi = "eabihf") {
                return !(0x4000_0004 as *const u32).read_volatile();
            }
            write(0x4000_8040, 1);
            (0x4000_8540 as *const u32).read_volatile()
        }
    }

    #[unsafe(naked)]
    #[unsafe(link_section = ".harness.nothing")]
    pub extern "C" fn nothing(_: &[Input; INPUTS], _: &mut [Output; OUTPUTS]) {
        naked_asm!("bx lr")
    }
}

#[cfg(target_arch = "riscv32")]
mod board {
    use super::*;

    global_asm!(
        ".section .vectors, \"ax\"",
        "la sp, stack_top",
        "la t0, 2f",
        "csrw mtvec, t0",
        "j {main}",
        ".p2align 2",
        "2: j {fault}",
        main = sym main,
        fault = sym fault,
    );

    #[inline(always)]
    pub unsafe fn semihost(operation: usize, argument: usize) -> usize {
        let answer;
        unsafe {
            asm!(
                ".p2align 4", ".option push", ".option norvc",
                "slli zero, zero, 0x1f", "ebreak", "srai zero, zero, 7",
                ".option pop",
                inout("a0") operation => answer, in("a1") argument,
            );
        }
        answer
    }

    #[inline(always)]
    pub fn stack_pointer() -> usize {
        let pointer;
        unsafe { asm!("mv {}, sp", out(reg) pointer) };
        pointer
    }

    #[inline(always)]
    pub unsafe fn start_clock() {}

    #[inline(always)]
    pub unsafe fn clock() -> u32 {
        let count;
        unsafe { asm!("csrr {}, minstret", out(reg) count) };
        count
    }

    #[unsafe(naked)]
    #[unsafe(link_section = ".harness.nothing")]
    pub extern "C" fn nothing(_: &[Input; INPUTS], _: &mut [Output; OUTPUTS]) {
        naked_asm!("ret")
    }
}

/// What a user's call comes to.
#[inline(never)]
extern "C" fn infer(codes: &[Input; INPUTS], scores: &mut [Output; OUTPUTS]) {
    *scores = model::predict(codes);
}

/// Gives the ticks of a call, and the stack pointer at it.
#[inline(never)]
#[unsafe(link_section = ".harness.timed")]
fn timed(call: Infer, codes: &[Input; INPUTS], scores: &mut [Output; OUTPUTS]) -> (u32, usize) {
    let call = core::hint::black_box(call);
    let start = unsafe { board::clock() };
    call(codes, scores);
    (unsafe { board::clock() }.wrapping_sub(start), board::stack_pointer())
}

#[inline(always)]
unsafe fn host(operation: usize, first: usize, second: usize, third: usize) -> usize {
    unsafe { board::semihost(operation, [first, second, third].as_ptr() as usize) }
}

/// Reads or writes a whole value, and says whether it could.
#[inline(always)]
unsafe fn transfer<T>(operation: usize, file: usize, value: *const T) -> bool {
    unsafe { host(operation, file, value as usize, size_of::<T>()) == 0 }
}

// SAFETY, for all of this file: it runs alone on a known board, with interrupts off. The emulator
// starts with its memory zeroed, so the static arrays hold valid integers.
#[unsafe(link_section = ".harness.main")]
extern "C" fn main() -> ! {
    static mut CODES: MaybeUninit<[Input; INPUTS]> = MaybeUninit::uninit();
    static mut SCORES: MaybeUninit<[Output; OUTPUTS]> = MaybeUninit::uninit();
    let (codes, scores) = ((&raw mut CODES).cast(), (&raw mut SCORES).cast());
    unsafe {
        board::start_clock();
        let events = host(OPEN, NAMES[0].as_ptr() as usize, 1, 7);
        let results = host(OPEN, NAMES[1].as_ptr() as usize, 5, 7);
        let mut word = &raw mut stack_floor;
        while (word as usize) < board::stack_pointer() {
            word.write_volatile(PAINT);
            word = word.add(1);
        }
        let (idle, top) = timed(board::nothing, &*codes, &mut *scores);
        while transfer(READ, events, codes) {
            let (ticks, _) = timed(infer, &*codes, &mut *scores);
            transfer(WRITE, results, scores);
            transfer(WRITE, results, &ticks.saturating_sub(idle));
        }
        let mut deepest = &raw const stack_floor;
        while deepest.read_volatile() == PAINT {
            deepest = deepest.add(1);
        }
        transfer(WRITE, results, &((&raw const model_end) as usize - (&raw const model_start) as usize));
        transfer(WRITE, results, &top.saturating_sub(deepest as usize));
        loop {
            board::semihost(EXIT, SUCCESS);
        }
    }
}

#[unsafe(link_section = ".harness.fault")]
extern "C" fn fault() -> ! {
    loop {
        unsafe { board::semihost(EXIT, FAILURE) };
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    fault()
}
