//! Verilog-2001.

use trigsmith_cost::area::LUT_INPUTS;

use super::rtl::{Rtl, packed_width};
use super::{Design, File};
use crate::netlist::{
    Bit, Cell, Hardware, Lookup, Part, Pin, Pipeline, Primitive, Run, Table, runs,
};

/// The files of `verilog/`.
pub fn files(design: &Design, hardware: &Hardware, pipeline: &Pipeline) -> Vec<File> {
    let rtl = Rtl::new(design, hardware, pipeline);
    let text = Verilog(&rtl).module().join("\n") + "\n";
    rtl.files("verilog", "v", text, trigsmith_hls_templates::VERILOG_TEST_BENCH)
}

/// Logic is written in blocks, as Icarus takes several times longer over continuous assignments.
/// Their length is limited, as Yosys takes time that grows with its square.
const BLOCK_NODES: usize = 4096;

struct Verilog<'a>(&'a Rtl<'a>);

/// The bits from one entry of a small table to the next: whole hexadecimal digits.
fn stride(table: &Table) -> u32 {
    table.width.next_power_of_two().max(4)
}

fn is_small(table: &Table) -> bool {
    table.address_width() as usize <= LUT_INPUTS
}

fn joined(highest_first: Vec<String>) -> String {
    if let [only] = &highest_first[..] {
        only.clone()
    } else {
        format!("{{{}}}", highest_first.join(", "))
    }
}

impl Verilog<'_> {
    fn module(&self) -> Vec<String> {
        let Rtl { design, netlist, schedule, .. } = self.0;
        let comment = |line: &String| format!("// {line}").trim_end().to_owned();
        let mut lines: Vec<String> = self.0.heading().iter().map(comment).collect();
        lines.extend([
            String::new(),
            "// Bits that rounding drops, or that no comparison needs, are left unread.".into(),
            "/* verilator lint_off UNUSED */".into(),
            format!("module {} (", design.name),
            "    input wire clk,".into(),
            "    input wire in_valid,".into(),
            format!("    input wire [{}:0] x,", packed_width(&design.program.inputs) - 1),
            "    output wire out_valid,".into(),
            format!("    output wire [{}:0] y", packed_width(&design.program.outputs) - 1),
            ");".into(),
        ]);
        let mut body: Vec<_> =
            netlist.tables.iter().enumerate().flat_map(|(i, t)| self.table(i, t)).collect();
        (0..=schedule.latency).for_each(|stage| body.extend(self.stage(stage)));
        let outputs =
            netlist.outputs.iter().rev().flat_map(|bits| self.pieces(bits, schedule.latency));
        let outputs = Some(outputs.collect::<Vec<_>>()).filter(|pieces| !pieces.is_empty());
        body.extend([
            String::new(),
            format!("assign out_valid = {};", self.0.valid(schedule.latency)),
            format!("assign y = {};", outputs.map_or("1'b0".into(), joined)),
        ]);
        lines.extend(body.iter().map(|line| format!("    {line}").trim_end().to_owned()));
        lines.extend(["endmodule".into(), "/* verilator lint_on UNUSED */".into()]);
        lines
    }

    /// A small table is one constant, whose last digits are its first entry. A large one is a ROM.
    fn table(&self, index: usize, table: &Table) -> Vec<String> {
        let (name, Table { width, values }) = (self.0.names.table(index), table);
        if is_small(table) {
            let (digits, bits) =
                (stride(table) as usize / 4, stride(table) as usize * values.len());
            let entries: Vec<_> =
                values.iter().rev().map(|value| format!("{value:0digits$x}")).collect();
            let entries = entries.join(if digits > 1 { "_" } else { "" });
            return vec![format!("localparam [{}:0] {name} = {bits}'h{entries};", bits - 1)];
        }
        let entries = values
            .iter()
            .enumerate()
            .map(|(at, value)| format!("{name}[{at}] = {width}'d{value};"));
        let mut lines = vec![format!("reg [{}:0] {name} [0:{}];", width - 1, values.len() - 1)];
        let entries: Vec<_> = entries.collect();
        lines.extend(entries.chunks(4).map(|line| format!("initial begin {} end", line.join(" "))));
        lines
    }

    fn stage(&self, stage: u32) -> Vec<String> {
        let rtl = self.0;
        let declared = |node: usize, stage| {
            format!("[{}:0] {}", rtl.highest_bit(node), rtl.signal(node, stage))
        };
        let mut lines = vec![String::new(), format!("// Stage {stage}")];
        let mut computed = rtl.computed[stage as usize].clone();
        for node in computed.extract_if(.., |_| rtl.is_mapped()) {
            lines.push(match &rtl.netlist.nodes[node].cell {
                Cell::Primitive(cell) => {
                    format!("wire {}; {}", declared(node, stage), self.instance(node, cell, stage))
                }
                _ => format!("wire {} = {};", declared(node, stage), self.value(node, stage)),
            });
        }
        for block in computed.chunks(BLOCK_NODES) {
            let statement = |&node: &usize| {
                format!("    {} = {};", rtl.signal(node, stage), self.value(node, stage))
            };
            lines.extend(block.iter().map(|&node| format!("reg {};", declared(node, stage))));
            lines.push("always @* begin".into());
            lines.extend(block.iter().map(statement));
            lines.push("end".into());
        }
        if stage < rtl.schedule.latency {
            let (held, next) = (&rtl.held[stage as usize], stage + 1);
            let valid = self.0.valid(next);
            lines.extend([
                String::new(),
                format!("reg {valid};"),
                format!("initial {valid} = 1'b0;"),
            ]);
            lines.extend(held.iter().map(|&node| format!("reg {};", declared(node, next))));
            lines.push("always @(posedge clk) begin".into());
            lines.push(format!("    {valid} <= {};", self.0.valid(stage)));
            lines.extend(held.iter().map(|&node| {
                format!("    {} <= {};", rtl.signal(node, next), rtl.signal(node, stage))
            }));
            lines.push("end".into());
        }
        lines
    }

    fn instance(&self, node: usize, cell: &Primitive, stage: u32) -> String {
        let (signal, [inputs, outputs]) = (self.0.signal(node, stage), cell.pins());
        let input = |(pin, place): Pin| {
            format!(".{pin}({})", joined(self.pieces(&cell.inputs[place], stage)))
        };
        let output =
            |(pin, place): Pin| format!(".{pin}({signal}[{}:{}])", place.end - 1, place.start);
        let pins: Vec<String> =
            outputs.into_iter().map(output).chain(inputs.into_iter().map(input)).collect();
        let init = cell
            .init()
            .map_or(String::new(), |(init, bits)| format!(" #(.INIT({bits}'h{init:x}))"));
        format!(
            "{}{init} {} (\n        {});",
            cell.name(),
            self.0.names.free(format!("cell{node}")),
            pins.join(", ")
        )
    }

    fn value(&self, node: usize, stage: u32) -> String {
        let node = &self.0.netlist.nodes[node];
        let operand = |bits: &[Bit]| joined(self.pieces(bits, stage));
        match &node.cell {
            Cell::Input(port) => {
                let (high, low) = self.0.input_bits(*port, node);
                format!("x[{high}:{low}]")
            }
            Cell::AtLeast { value, threshold } => {
                format!("{} >= {}'d{threshold}", operand(value), value.len())
            }
            Cell::Lookup(lookup) => self.entry(lookup, stage),
            Cell::Select { cases, otherwise } => {
                let case = |(bit, value): &(Bit, Vec<Bit>)| {
                    format!("{} ? {} : ", operand(&[*bit]), operand(value))
                };
                cases.iter().map(case).collect::<String>() + &operand(otherwise)
            }
            Cell::Add { left, right, carry } => {
                let part = |part: &Part| match part {
                    Part::Bits(bits) => self.pieces(bits, stage),
                    Part::Lookup(lookup) => vec![self.entry(lookup, stage)],
                };
                let [left, right] = [left, right].map(|parts| {
                    joined(parts.iter().rev().flat_map(part).chain([operand(&[*carry])]).collect())
                });
                format!("{left} {}{right}", if self.0.subtracts() { "- ~" } else { "+ " })
            }
            Cell::Multiply { left, right, addend } => {
                let product = format!("$signed({}) * $signed({})", operand(left), operand(right));
                let Some(&sign) = addend.last() else { return product };
                let mut addend = addend.clone();
                addend.resize(node.width as usize, sign);
                format!("{product} + $signed({})", operand(&addend))
            }
            Cell::Primitive(_) => unreachable!("it is printed as an instance"),
            Cell::Dot { .. } => unreachable!("a netlist with reused multipliers has no pipeline"),
        }
    }

    fn entry(&self, lookup: &Lookup, stage: u32) -> String {
        let (table, name) =
            (&self.0.netlist.tables[lookup.table], self.0.names.table(lookup.table));
        let address = self.pieces(&lookup.address, stage);
        if !is_small(table) {
            return format!("{name}[{}]", joined(address));
        }
        format!(
            "{name}[{{{}, {}'d0}} +: {}]",
            address.join(", "),
            stride(table).ilog2(),
            table.width
        )
    }

    /// Bits as the operands of a concatenation, highest first.
    fn pieces(&self, bits: &[Bit], stage: u32) -> Vec<String> {
        let piece = |run: Run| match run {
            Run::Constant { value, width } => format!("{width}'d{value}"),
            Run::Slice { node, low, width, inverted } => {
                let low = low + self.0.lowest_bit(node);
                let selected = match low + width - 1 {
                    high if low == 0 && high == self.0.highest_bit(node) => String::new(),
                    high if high == low => format!("[{low}]"),
                    high => format!("[{high}:{low}]"),
                };
                format!(
                    "{}{}{selected}",
                    if inverted { "~" } else { "" },
                    self.0.signal(node, stage)
                )
            }
        };
        runs(bits).into_iter().rev().map(piece).collect()
    }
}
