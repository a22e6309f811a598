//! What the Verilog and the VHDL share: signal names, stages, port layout and vendor scripts.

use minijinja::context;
use trigsmith_cost::Vendor;
use trigsmith_hls_templates as templates;

use super::circuit::{self, Names};
use super::{Design, File};
use crate::fixed::Port;
use crate::netlist::{Cell, Hardware, Netlist, Node, Pipeline, Schedule};

/// Why a sum is printed as a difference.
const ADDER_NOTE: [&str; 3] = [
    "A sum a + b + carry is written as the difference of (a, carry) and the complement of",
    "(b, carry), whose bit 0 is dropped. Synthesis then keeps it as one carry chain that a feeds",
    "directly, and any table in b fits in the LUTs that the chain takes anyway.",
];

/// The same where a chain's LUTs only add.
const PLAIN_ADDER_NOTE: [&str; 2] = [
    "A sum a + b + carry is written as (a, carry) + (b, carry), whose bit 0 is dropped. Synthesis",
    "then keeps it as one carry chain.",
];

const PRIMITIVES_NOTE: [&str; 2] = [
    "The logic is given as AMD's LUT and CARRY4 cells, so synthesis has nothing to choose.",
    "Simulation needs the UNISIM library, or other models of those cells.",
];

/// A scheduled netlist, as either language lays it out.
pub(super) struct Rtl<'a> {
    pub design: &'a Design<'a>,
    pub netlist: &'a Netlist,
    pub schedule: &'a Schedule,
    pub names: Names<'a>,
    /// The nodes of each stage, and the nodes that are held in registers at its end.
    pub computed: Vec<Vec<usize>>,
    pub held: Vec<Vec<usize>>,
    /// The lowest bit of each input in `x`, and then the width of all.
    input_starts: Vec<u32>,
    hardware: &'a Hardware,
}

impl<'a> Rtl<'a> {
    pub fn new(design: &'a Design, hardware: &'a Hardware, pipeline: &'a Pipeline) -> Self {
        let (netlist, schedule) =
            (pipeline.mapped.as_ref().unwrap_or(&hardware.netlist), &pipeline.schedule);
        let mut computed = vec![vec![]; schedule.latency as usize + 1];
        let mut held = computed.clone();
        for (node, &stage) in schedule.stages.iter().enumerate() {
            computed[stage as usize].push(node);
            held[stage as usize..schedule.last_reads[node] as usize]
                .iter_mut()
                .for_each(|h| h.push(node));
        }
        let (names, input_starts) = (Names::new(design, netlist), starts(&design.program.inputs));
        Rtl { design, netlist, schedule, names, computed, held, input_starts, hardware }
    }

    /// A node as it is read in a stage: itself, or the register that has carried it there.
    pub fn signal(&self, node: usize, stage: u32) -> String {
        let name = self.names.node(node);
        if stage == self.schedule.stages[node] {
            name
        } else {
            self.names.free(format!("{name}_r{stage}"))
        }
    }

    /// The signal that says whether a stage holds an event.
    pub fn valid(&self, stage: u32) -> String {
        if stage == 0 { "in_valid".into() } else { self.names.free(format!("valid_r{stage}")) }
    }

    /// The bit of its signal where a node's result starts. See [`ADDER_NOTE`].
    pub fn lowest_bit(&self, node: usize) -> u32 {
        matches!(self.netlist.nodes[node].cell, Cell::Add { .. }).into()
    }

    /// Whether sums are printed as differences.
    pub fn subtracts(&self) -> bool {
        self.hardware.options.fabric().addend_inputs > 1
    }

    /// Whether the netlist is one of primitives.
    pub fn is_mapped(&self) -> bool {
        self.hardware.options.primitives
    }

    /// The highest bit of a node's signal.
    pub fn highest_bit(&self, node: usize) -> u32 {
        self.lowest_bit(node) + self.netlist.nodes[node].width - 1
    }

    /// The highest and lowest bits in `x` of an input.
    pub fn input_bits(&self, port: usize, node: &Node) -> (u32, u32) {
        (self.input_starts[port] + node.width - 1, self.input_starts[port])
    }

    /// The comment that opens the design.
    pub fn heading(&self) -> Vec<String> {
        let (program, latency) = (self.design.program, self.schedule.latency);
        let mut lines = self.design.provenance.to_vec();
        lines.extend([
            String::new(),
            format!("Takes one event on each rising edge of clk. Its result comes {latency} clocks later,"),
            format!("with out_valid high. There is no reset. Pipelined for {}: drive x from", self.hardware.clock),
            "registers, and take y into registers, as there is logic next to both.".into(),
        ]);
        for (vector, ports) in [("x", &program.inputs), ("y", &program.outputs)] {
            lines.push(String::new());
            lines.extend(ports.iter().zip(starts(ports)).map(
                |(port, low)| match port.format.bits {
                    0 => format!("(no bits): {}", circuit::describe(port)),
                    bits => {
                        format!("{vector}[{}:{low}]: {}", low + bits - 1, circuit::describe(port))
                    }
                },
            ));
        }
        lines.push(String::new());
        let note: &[&str] = match self.subtracts() {
            _ if self.is_mapped() => &PRIMITIVES_NOTE,
            true => &ADDER_NOTE,
            false => &PLAIN_ADDER_NOTE,
        };
        lines.extend(note.iter().map(|&line| line.into()));
        lines
    }

    /// The design's folder: its text, a test bench and the vendors' scripts.
    pub fn files(&self, language: &str, extension: &str, text: String, bench: &str) -> Vec<File> {
        let (&Design { name, program, provenance, .. }, hardware) = (self.design, self.hardware);
        let vectors = self.design.vectors.iter().map(|vector| {
            [packed(&program.inputs, &vector.inputs), packed(&program.outputs, &vector.outputs)]
        });
        let facts = context! {
            name, language, extension,
            provenance => provenance.to_vec(),
            x_bits => packed_width(&program.inputs),
            y_bits => packed_width(&program.outputs),
            latency => self.schedule.latency,
            vectors => vectors.map(Vec::from).collect::<Vec<_>>(),
            period => format!("{:.3}", hardware.clock.period().ns),
            amd_part => circuit::part(hardware, Vendor::Amd),
            intel_part => circuit::part(hardware, Vendor::Intel),
        };
        let rendered = |file: &str, template| {
            File::new(format!("{language}/{file}"), circuit::render(template, &facts))
        };
        vec![
            File::new(format!("{language}/{name}.{extension}"), text),
            rendered(&format!("{name}_tb.{extension}"), bench),
            rendered("vivado.tcl", templates::VIVADO_SCRIPT),
            rendered("quartus.tcl", templates::QUARTUS_SCRIPT),
        ]
    }
}

fn starts(ports: &[Port]) -> Vec<u32> {
    let mut starts = vec![0];
    ports.iter().for_each(|port| starts.push(starts[starts.len() - 1] + port.format.bits));
    starts
}

/// The width of `x` or `y`. Neither language has a vector of no bits.
pub fn packed_width(ports: &[Port]) -> u32 {
    ports.iter().map(|port| port.format.bits).sum::<u32>().max(1)
}

/// Codes as the binary digits of `x` or `y`, highest first.
pub fn packed(ports: &[Port], codes: &[i64]) -> String {
    let digits = ports.iter().zip(codes).rev().flat_map(|(port, code)| {
        (0..port.format.bits).rev().map(move |bit| if code >> bit & 1 == 1 { '1' } else { '0' })
    });
    format!("{:0>1}", digits.collect::<String>())
}

/// The codes in the binary digits of `x` or `y`, unless those are not all 0 or 1.
pub fn unpacked(ports: &[Port], digits: &str) -> Option<Vec<i64>> {
    let mut rest = Some(digits).filter(|digits| digits.len() == packed_width(ports) as usize)?;
    let code = |port: &Port| {
        let own;
        (rest, own) = rest.split_at_checked(rest.len() - port.format.bits as usize)?;
        let unsigned = if own.is_empty() { 0 } else { i64::from_str_radix(own, 2).ok()? };
        Some(unsigned - (i64::from(port.format.signed && own.starts_with('1')) << own.len()))
    };
    ports.iter().map(code).collect()
}
