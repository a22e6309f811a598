//! The functions of the C header. The caller promises that each pointer is valid for its type.

#![no_std]

use model::{INPUTS, Input, OUTPUTS, Output, SelfTest};

#[unsafe(export_name = "PREFIX_predict")]
unsafe extern "C" fn predict(codes: *const [Input; INPUTS], scores: *mut [Output; OUTPUTS]) {
    unsafe { scores.write(model::predict(&*codes)) }
}

#[unsafe(export_name = "PREFIX_encode")]
unsafe extern "C" fn encode(values: &[FEATURE; INPUTS], codes: *mut [Input; INPUTS]) -> u32 {
    match model::encode(values) {
        Ok(encoded) => unsafe { codes.write(encoded) },
        Err(missing) => return missing.input as u32 + 1,
    }
    0
}

#[unsafe(export_name = "PREFIX_self_test")]
unsafe extern "C" fn self_test(bits: u32, cycles: extern "C" fn() -> u32, report: *mut SelfTest) {
    unsafe { report.write(model::self_test(bits, || cycles())) }
}

/// Nothing here panics, but every library must have one of these.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
