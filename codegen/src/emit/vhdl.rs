//! VHDL-93, which is also valid VHDL-2008. Each stage is one process, unless the netlist is mapped.

use std::collections::BTreeSet;

use super::circuit::wrapped;
use super::rtl::{Rtl, packed_width};
use super::{Design, File};
use crate::netlist::{
    Bit, Cell, Hardware, Lookup, Part, Pin, Pipeline, Primitive, Run, Table, runs,
};

/// The files of `vhdl/`.
pub fn files(design: &Design, hardware: &Hardware, pipeline: &Pipeline) -> Vec<File> {
    let rtl = Rtl::new(design, hardware, pipeline);
    let text = Vhdl(&rtl).entity().join("\n") + "\n";
    rtl.files("vhdl", "vhd", text, trigsmith_hls_templates::VHDL_TEST_BENCH)
}

struct Vhdl<'a>(&'a Rtl<'a>);

fn literal(value: u64, width: u32) -> String {
    format!("\"{value:00$b}\"", width as usize)
}

/// Pieces as one operand, whose type is then beyond doubt.
fn joined(highest_first: &[String]) -> String {
    format!("unsigned'({})", highest_first.join(" & "))
}

fn indented(lines: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("    {line}").trim_end().to_owned())
}

impl Vhdl<'_> {
    fn entity(&self) -> Vec<String> {
        let Rtl { design, schedule, names, .. } = self.0;
        let comment = |line: &String| format!("-- {line}").trim_end().to_owned();
        let mut lines: Vec<String> = self.0.heading().iter().map(comment).collect();
        let vector = |ports| format!("std_logic_vector({} downto 0)", packed_width(ports) - 1);
        lines.extend([
            "\nlibrary ieee;\nuse ieee.std_logic_1164.all;\nuse ieee.numeric_std.all;\n".into(),
        ]);
        lines.extend(
            self.0.is_mapped().then(|| "library unisim;\nuse unisim.vcomponents.all;\n".into()),
        );
        lines.extend([
            format!("entity {} is", design.name),
            "    port (".into(),
            "        clk : in std_logic;".into(),
            "        in_valid : in std_logic;".into(),
            format!("        x : in {};", vector(&design.program.inputs)),
            "        out_valid : out std_logic := '0';".into(),
            format!("        y : out {}", vector(&design.program.outputs)),
            "    );".into(),
            "end entity;\n".into(),
            format!("architecture {} of {} is", names.free("rtl"), design.name),
        ]);
        lines.extend(indented(self.declarations()));
        lines.push("begin".into());
        let stage =
            |stage| if self.0.is_mapped() { self.instances(stage) } else { self.process(stage) };
        lines.extend(indented((0..=schedule.latency).flat_map(stage)));
        lines.push(format!("    out_valid <= {};", self.0.valid(schedule.latency)));
        lines.push("end architecture;".into());
        lines
    }

    fn declarations(&self) -> Vec<String> {
        let Rtl { netlist, names, held, schedule, .. } = self.0;
        let entries = |width: u32| names.free(format!("entries{width}"));
        let widths: BTreeSet<u32> = netlist.tables.iter().map(|table| table.width).collect();
        let array = |width| {
            format!(
                "type {} is array (natural range <>) of unsigned({} downto 0);",
                entries(width),
                width - 1
            )
        };
        let mut lines: Vec<String> = widths.into_iter().map(array).collect();
        for (index, Table { width, values }) in netlist.tables.iter().enumerate() {
            let (name, last) = (names.table(index), values.len() - 1);
            let literals = values.iter().map(|&value| literal(value, *width));
            let literals = wrapped(literals, 1 << (96 / (*width + 4)).ilog2(), "        ");
            lines.push(format!(
                "constant {name} : {}(0 to {last}) := (\n        {literals});",
                entries(*width)
            ));
        }
        let nets = schedule.stages.iter().enumerate().filter(|_| self.0.is_mapped());
        lines.extend(nets.map(|(node, &stage)| format!("signal {};", self.declared(node, stage))));
        for stage in 1..=schedule.latency {
            lines.push(format!("signal {} : std_logic := '0';", self.0.valid(stage)));
            let register = |&node: &usize| {
                format!("signal {} := (others => '0');", self.declared(node, stage))
            };
            lines.extend(held[stage as usize - 1].iter().map(register));
        }
        lines
    }

    fn declared(&self, node: usize, stage: u32) -> String {
        format!("{} : unsigned({} downto 0)", self.0.signal(node, stage), self.0.highest_bit(node))
    }

    fn process(&self, stage: u32) -> Vec<String> {
        let (rtl, is_last) = (self.0, stage == self.0.schedule.latency);
        let computed = &rtl.computed[stage as usize];
        let mut body: Vec<String> =
            computed.iter().map(|&node| self.statement(node, stage, ":=")).collect();
        let mut sensitivity = vec!["clk".to_owned()];
        if is_last {
            body.push(self.outputs());
            let registers = rtl.held[..stage as usize].last().into_iter().flatten();
            sensitivity = registers.map(|&node| rtl.signal(node, stage)).collect();
            if sensitivity.is_empty() {
                sensitivity.push("x".into());
            }
        } else {
            body = self.clocked(body, stage);
        }
        let label = rtl.names.free(format!("stage{stage}"));
        let mut lines = vec![format!(
            "{label} : process ({})",
            wrapped(sensitivity.into_iter(), 6, "            ")
        )];
        lines.extend(indented(
            computed.iter().map(|&node| format!("variable {};", self.declared(node, stage))),
        ));
        lines.push("begin".into());
        lines.extend(indented(body));
        lines.extend(["end process;".into(), String::new()]);
        lines
    }

    fn outputs(&self) -> String {
        let Rtl { netlist, schedule, .. } = self.0;
        let outputs =
            netlist.outputs.iter().rev().flat_map(|bits| self.pieces(bits, schedule.latency));
        let outputs = Some(outputs.collect::<Vec<_>>()).filter(|pieces| !pieces.is_empty());
        format!("y <= std_logic_vector({});", joined(&outputs.unwrap_or(vec![literal(0, 1)])))
    }

    /// Some statements on the clock's edge, and then those of the registers at the end of a stage.
    fn clocked(&self, mut body: Vec<String>, stage: u32) -> Vec<String> {
        let rtl = self.0;
        body.push(format!("{} <= {};", rtl.valid(stage + 1), rtl.valid(stage)));
        let hold = |&node: &usize| {
            format!("{} <= {};", rtl.signal(node, stage + 1), rtl.signal(node, stage))
        };
        body.extend(rtl.held[stage as usize].iter().map(hold));
        [vec!["if rising_edge(clk) then".into()], indented(body).collect(), vec!["end if;".into()]]
            .concat()
    }

    /// A stage of a mapped netlist.
    fn instances(&self, stage: u32) -> Vec<String> {
        let rtl = self.0;
        let concurrent = |&node: &usize| match &rtl.netlist.nodes[node].cell {
            Cell::Primitive(cell) => self.instance(node, cell, stage),
            _ => self.statement(node, stage, "<="),
        };
        let mut lines: Vec<String> = rtl.computed[stage as usize].iter().map(concurrent).collect();
        if stage == rtl.schedule.latency {
            lines.push(self.outputs());
        } else {
            lines.push(format!(
                "{} : process (clk)\n    begin",
                rtl.names.free(format!("stage{stage}"))
            ));
            lines.extend(indented(self.clocked(vec![], stage)));
            lines.extend(["end process;".into(), String::new()]);
        }
        lines
    }

    fn instance(&self, node: usize, cell: &Primitive, stage: u32) -> String {
        let element = |bit: Bit| match bit {
            Bit::Constant(value) => format!("'{}'", u8::from(value)),
            Bit::Wire { node, index, .. } => {
                format!("{}({index})", self.0.signal(node as usize, stage))
            }
        };
        let [inputs, outputs] = cell.pins();
        let result =
            |index: usize| Bit::Wire { node: node as u32, index: index as u8, inverted: false };
        let connect = |(pin, place): Pin, bit: &dyn Fn(usize) -> Bit| {
            let formal = |at: usize| {
                if place.len() == 1 { pin.into() } else { format!("{pin}({})", at - place.start) }
            };
            place
                .clone()
                .map(|at| format!("{} => {}", formal(at), element(bit(at))))
                .collect::<Vec<_>>()
        };
        let outputs = outputs.into_iter().flat_map(|pin| connect(pin, &result));
        let pins =
            outputs.chain(inputs.into_iter().flat_map(|pin| connect(pin, &|at| cell.inputs[at])));
        let init = cell.init().map_or(String::new(), |(init, bits)| match bits {
            ..4 => format!(" generic map (INIT => {})", literal(init, bits)),
            _ => format!(" generic map (INIT => x\"{init:00$x}\")", bits as usize / 4),
        });
        let label = self.0.names.free(format!("cell{node}"));
        format!(
            "{label} : {}{init} port map (\n        {});",
            cell.name(),
            wrapped(pins, 4, "        ")
        )
    }

    /// A node's result, given to its variable or signal by the operator `assign`.
    fn statement(&self, index: usize, stage: u32, assign: &str) -> String {
        let (node, name) = (&self.0.netlist.nodes[index], self.0.signal(index, stage));
        let operand = |bits: &[Bit]| joined(&self.pieces(bits, stage));
        let value = match &node.cell {
            Cell::Input(port) => {
                let (high, low) = self.0.input_bits(*port, node);
                format!("unsigned(x({high} downto {low}))")
            }
            Cell::AtLeast { value, threshold } => {
                let test = format!("to_integer({}) >= {threshold}", operand(value));
                return format!("if {test} then {name} := \"1\"; else {name} := \"0\"; end if;");
            }
            Cell::Lookup(lookup) => self.entry(lookup, stage),
            Cell::Select { cases, otherwise } => {
                let case = |(bit, value): &(Bit, Vec<Bit>)| {
                    format!(
                        "if {} = \"1\" then {name} := {}; els",
                        operand(&[*bit]),
                        operand(value)
                    )
                };
                let cases: String = cases.iter().map(case).collect();
                return format!("{cases}e {name} := {}; end if;", operand(otherwise));
            }
            Cell::Add { left, right, carry } => {
                let part = |part: &Part| match part {
                    Part::Bits(bits) => self.pieces(bits, stage),
                    Part::Lookup(lookup) => vec![self.entry(lookup, stage)],
                };
                let with_carry =
                    |pieces: Vec<String>| joined(&[pieces, self.pieces(&[*carry], stage)].concat());
                let [left, right] = [left, right]
                    .map(|parts| with_carry(parts.iter().rev().flat_map(part).collect()));
                if self.0.subtracts() {
                    format!("{left} - (not {right})")
                } else {
                    format!("{left} + {right}")
                }
            }
            Cell::Multiply { left, right, addend } => {
                let sum = if addend.is_empty() {
                    String::new()
                } else {
                    format!(" + signed({})", operand(addend))
                };
                format!(
                    "unsigned(resize(signed({}) * signed({}), {}){sum})",
                    operand(left),
                    operand(right),
                    node.width
                )
            }
            Cell::Primitive(_) => unreachable!("it is printed as an instance"),
            Cell::Dot { .. } => unreachable!("a netlist with reused multipliers has no pipeline"),
        };
        format!("{name} {assign} {value};")
    }

    fn entry(&self, lookup: &Lookup, stage: u32) -> String {
        let address = joined(&self.pieces(&lookup.address, stage));
        format!("{}(to_integer({address}))", self.0.names.table(lookup.table))
    }

    /// Bits as the operands of a concatenation, highest first.
    fn pieces(&self, bits: &[Bit], stage: u32) -> Vec<String> {
        let piece = |run: Run| match run {
            Run::Constant { value, width } => literal(value, width),
            Run::Slice { node, low, width, inverted } => {
                let (name, low) = (self.0.signal(node, stage), low + self.0.lowest_bit(node));
                let slice = match low + width - 1 {
                    high if low == 0 && high == self.0.highest_bit(node) => name,
                    high => format!("{name}({high} downto {low})"),
                };
                if inverted { format!("(not {slice})") } else { slice }
            }
        };
        runs(bits).into_iter().rev().map(piece).collect()
    }
}
