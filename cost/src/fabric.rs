//! The families of FPGA, each as one value with all of its costs and delays.

use crate::area::LUT_INPUTS;

/// The kind of logic cell that a fabric is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// A LUT of an AMD slice: one function of six signals, or two of the same five (UG474, UG574).
    Slice,
    /// The same on Versal, where a position of an adder has five inputs in all (UG1344).
    Versal,
    /// Intel's adaptive logic module: one function of six signals, two smaller ones, or two
    /// positions of an adder.
    Alm,
    /// A LUT of four inputs.
    Lut4,
}

/// A family of FPGAs. Areas are in its sites.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fabric {
    /// What users call it.
    pub name: &'static str,
    /// What it is made of.
    pub site: Site,
    /// The inputs of one LUT.
    pub lut_inputs: usize,
    /// The most index bits that the cheapest tables have.
    pub table_inputs: usize,
    /// The inputs that a position of an adder has left to compute an addend with. With 1, it only adds.
    pub addend_inputs: usize,
    /// One function of so many signals. Those that may share a site do not always find a partner.
    pub lut: [f64; LUT_INPUTS + 1],
    /// One of several functions of the same [`Fabric::table_inputs`] signals.
    pub twin: f64,
    /// A position of an adder.
    pub position: f64,
    /// Each bit that enters a long sum.
    pub summed_bit: f64,
    /// Each bit of a table with so many index bits, with its share of the sum that takes it.
    pub table_bit: [f64; 9],
    /// Each split of a tree that has too many comparators to be one table.
    pub merged_split: f64,
    /// The bits of the two signed factors that one DSP block takes.
    pub multiplier: [u32; 2],
    /// What Yosys makes of portable RTL, for each site of our own mapping.
    pub synthesised: Rates,
    /// How slow it is.
    pub delays: Delays,
    /// The clock that is aimed at unless another is given, in megahertz.
    pub default_mhz: f64,
}

/// What synthesis makes of each kind of site.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rates {
    /// Positions of adders.
    pub position: f64,
    /// The positions that each chain takes beside its own, to get its carry in.
    pub chain: f64,
    /// Functions that leave an input of their LUT unused.
    pub small: f64,
    /// The other functions.
    pub full: f64,
    /// What is added for each site of a table that fills its LUTs, as synthesis splits many.
    pub table: f64,
    /// What is added for each bit of a table whose address is clamped in the same clock. Synthesis
    /// moves the clamp behind the table, as its condition comes last.
    pub clamped: f64,
}

/// Delays in picoseconds, each with its share of wiring.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delays {
    /// What a register takes from each clock period: its output delay, its set-up time and skew.
    pub register: u32,
    /// One level of portable logic. Synthesis regroups such levels into half as many LUTs again.
    pub logic: u32,
    /// An adder's LUT, with the way on to the carry chain and off it.
    pub adder: u32,
    /// Each position of the chain.
    pub carry: u32,
    /// A DSP block's multiplier and adder, between its own input and output registers.
    pub multiplier: u32,
    /// What these figures were checked against.
    pub checked: &'static str,
}

const UNCHECKED: &str = "round figures, which no vendor tool has confirmed";

impl Fabric {
    /// AMD UltraScale+, of a middle speed grade. Its DSP48E2 runs at 410 MHz with no register inside (DS923).
    pub const ULTRASCALE_PLUS: Fabric = Fabric {
        name: "UltraScale+",
        site: Site::Slice,
        lut_inputs: 6,
        table_inputs: 5,
        addend_inputs: 5,
        lut: [0.0, 0.0, 0.5, 0.6, 0.8, 0.95, 1.0],
        twin: 0.5,
        position: 1.0,
        summed_bit: 0.55,
        table_bit: [1.0, 1.0, 1.0, 1.02, 1.04, 1.06, 2.0, 3.8, 6.7],
        merged_split: 0.36,
        multiplier: [27, 18],
        synthesised: Rates {
            position: 0.98,
            chain: 0.0,
            small: 1.1,
            full: 1.02,
            table: 0.35,
            clamped: 1.7,
        },
        delays: Delays {
            register: 450,
            logic: 750,
            adder: 680,
            carry: 10,
            multiplier: 2000,
            checked: UNCHECKED,
        },
        default_mhz: 240.0,
    };

    /// AMD UltraScale.
    pub const ULTRASCALE: Fabric = Fabric {
        name: "UltraScale",
        delays: Delays {
            register: 520,
            logic: 900,
            adder: 820,
            carry: 14,
            multiplier: 2600,
            checked: UNCHECKED,
        },
        ..Fabric::ULTRASCALE_PLUS
    };

    /// AMD's 7 series, and the slices of the two before it.
    pub const SERIES_7: Fabric = Fabric {
        name: "7-series",
        multiplier: [25, 18],
        delays: Delays {
            register: 650,
            logic: 1100,
            adder: 1100,
            carry: 25,
            multiplier: 3200,
            checked: UNCHECKED,
        },
        ..Fabric::ULTRASCALE_PLUS
    };

    /// AMD Versal. A table of five bits is made apart from the adder that takes it.
    pub const VERSAL: Fabric = Fabric {
        name: "Versal",
        site: Site::Versal,
        addend_inputs: 4,
        summed_bit: 0.7,
        table_bit: [1.0, 1.0, 1.0, 1.02, 1.04, 1.25, 2.15, 3.95, 6.85],
        multiplier: [27, 24],
        ..Fabric::ULTRASCALE_PLUS
    };

    /// Intel's Arria, Stratix, Agilex, Cyclone V and Cyclone 10 GX.
    pub const ALM: Fabric = Fabric {
        name: "Intel ALM",
        site: Site::Alm,
        lut_inputs: 6,
        table_inputs: 5,
        addend_inputs: 1,
        lut: [0.0, 0.0, 0.5, 0.5, 0.5, 0.55, 1.0],
        twin: 0.5,
        position: 0.5,
        summed_bit: 0.55,
        table_bit: [0.55, 0.55, 1.05, 1.05, 1.05, 1.1, 2.0, 3.8, 6.7],
        merged_split: 0.32,
        multiplier: [19, 18],
        synthesised: Rates {
            position: 1.03,
            chain: 2.0,
            small: 1.0,
            full: 0.9,
            table: 0.2,
            clamped: 1.0,
        },
        delays: Delays {
            register: 500,
            logic: 800,
            adder: 800,
            carry: 15,
            multiplier: 2200,
            checked: UNCHECKED,
        },
        default_mhz: 240.0,
    };

    /// Lattice ECP5, Microchip PolarFire, and Intel's MAX 10 and other Cyclones.
    pub const LUT4: Fabric = Fabric {
        name: "four-input LUT",
        site: Site::Lut4,
        lut_inputs: 4,
        table_inputs: 4,
        addend_inputs: 1,
        lut: [0.0, 0.0, 1.0, 1.0, 1.0, 2.6, 5.5],
        twin: 1.0,
        position: 1.0,
        summed_bit: 1.1,
        table_bit: [1.1, 1.1, 2.1, 2.1, 2.1, 3.7, 6.6, 12.5, 24.0],
        merged_split: 1.2,
        multiplier: [18, 18],
        synthesised: Rates {
            position: 1.05,
            chain: 2.0,
            small: 0.95,
            full: 0.95,
            table: 0.1,
            clamped: 1.7,
        },
        delays: Delays {
            register: 1200,
            logic: 1400,
            adder: 1500,
            carry: 35,
            multiplier: 4500,
            checked: "fitted to nextpnr on an ECP5 of speed grade 8",
        },
        default_mhz: 80.0,
    };

    /// One more bit on a factor, or on the argument of a function.
    pub fn factor_bit(&self) -> f64 {
        20.0 * self.summed_bit
    }

    /// A neuron's own sum and clamp.
    pub fn neuron(&self) -> f64 {
        20.0 * self.position
    }

    /// The LUTs one after another in a table with this many address bits.
    pub fn table_levels(&self, inputs: usize) -> u32 {
        1 + inputs.saturating_sub(self.lut_inputs).div_ceil(2) as u32
    }
}
