//! The hand-written C++, test benches and Tcl that go into a compiled folder, as Jinja templates.

/// `hls/NAME.h`.
pub const HEADER: &str = include_str!("../templates/model.h");
/// `hls/NAME.cpp`, around the circuit.
pub const SOURCE: &str = include_str!("../templates/model.cpp");
/// `hls/NAME_tb.cpp`.
pub const TEST_BENCH: &str = include_str!("../templates/model_tb.cpp");
/// `hls/NAME_emulator.cpp`.
pub const EMULATOR: &str = include_str!("../templates/model_emulator.cpp");
/// `hls/vitis.tcl`.
pub const VITIS_SCRIPT: &str = include_str!("../templates/vitis.tcl");
/// `verilog/NAME_tb.v`.
pub const VERILOG_TEST_BENCH: &str = include_str!("../templates/model_tb.v");
/// `vhdl/NAME_tb.vhd`.
pub const VHDL_TEST_BENCH: &str = include_str!("../templates/model_tb.vhd");
/// `vivado.tcl`, beside the Verilog and the VHDL.
pub const VIVADO_SCRIPT: &str = include_str!("../templates/vivado.tcl");
/// `quartus.tcl`, beside the Verilog and the VHDL.
pub const QUARTUS_SCRIPT: &str = include_str!("../templates/quartus.tcl");
