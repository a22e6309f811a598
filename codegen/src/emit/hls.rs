//! C++ for Vitis HLS, which is also a bit-exact emulator with any C++11 compiler.

use std::collections::HashMap;

use minijinja::context;
use trigsmith_cost::Vendor;
use trigsmith_cost::area::LUT_INPUTS;
use trigsmith_hls_templates as templates;

use super::circuit::{self, Names, wrapped};
use super::{Design, File, names};
use crate::fixed::{Port, Range};
use crate::netlist::{Bit, Cell, Hardware, Lookup, Netlist, Part, Run, Table, runs};

/// The files of `hls/`.
pub fn files(design: &Design, hardware: &Hardware) -> Vec<File> {
    let (&Design { name, program, hash, provenance, .. }, netlist) = (design, &hardware.netlist);
    let mut cpp = Cpp::new(design, netlist);
    cpp.circuit(&program.outputs);
    let ports = |ports: &[Port]| {
        let describe = |port: &Port| {
            let [low, high] = port.format.ordinary();
            context! { low, high, text => circuit::describe(port), missing => port.format.missing.unwrap_or(low) }
        };
        let codes = Range::hull(ports.iter().map(|port| Range::of_format(&port.format)));
        context! { each => ports.iter().map(describe).collect::<Vec<_>>(), bits => codes.bits().max(1), signed => codes.signed() }
    };
    let vectors =
        design.vectors.iter().map(|vector| vec![vector.inputs.clone(), vector.outputs.clone()]);
    let facts = context! {
        name, hash,
        space => names::namespace(name),
        provenance => provenance.to_vec(),
        inputs => ports(&program.inputs),
        outputs => ports(&program.outputs),
        constants => cpp.constants.join("\n"),
        statements => cpp.statements.join("\n    "),
        vectors => vectors.collect::<Vec<_>>(),
        interval => hardware.interval,
        multipliers => hardware.multipliers,
        period => format!("{:.3}", hardware.clock.period().ns),
        amd_part => circuit::part(hardware, Vendor::Amd),
    };
    let files = [
        (format!("{name}.h"), templates::HEADER),
        (format!("{name}.cpp"), templates::SOURCE),
        (format!("{name}_tb.cpp"), templates::TEST_BENCH),
        ("vitis.tcl".into(), templates::VITIS_SCRIPT),
    ];
    let rendered =
        |(file, template)| File::new(format!("hls/{file}"), circuit::render(template, &facts));
    files.map(rendered).into_iter().chain([super::emulator::file(design)]).collect()
}

/// The parts of the source that are not in its template.
struct Cpp<'a> {
    netlist: &'a Netlist,
    names: Names<'a>,
    constants: Vec<String>,
    statements: Vec<String>,
    /// The arrays that have been declared for dot products, and their numbers.
    weights: HashMap<&'a [i32], usize>,
    operands: HashMap<&'a [Vec<Bit>], usize>,
}

/// Values that lie side by side, lowest first, each with its width. A 0 is `None`.
fn joined(pieces: impl IntoIterator<Item = (Option<String>, u32)>) -> String {
    let (mut terms, mut shift) = (vec![], 0);
    for (piece, width) in pieces {
        terms.extend(
            piece.map(|piece| if shift == 0 { piece } else { format!("{piece} << {shift}") }),
        );
        shift += width;
    }
    terms.reverse();
    match &terms[..] {
        [] => "0ull".into(),
        [only] if !only.contains("<<") => only.clone(),
        _ => format!("({})", terms.join(" | ")),
    }
}

impl<'a> Cpp<'a> {
    fn new(design: &'a Design, netlist: &'a Netlist) -> Self {
        let (constants, statements, weights, operands) = Default::default();
        Cpp {
            netlist,
            names: Names::new(design, netlist),
            constants,
            statements,
            weights,
            operands,
        }
    }

    fn circuit(&mut self, outputs: &[Port]) {
        let tables = self.netlist.tables.iter().enumerate();
        self.constants = tables.map(|(index, table)| self.table(index, table)).collect();
        for (index, node) in self.netlist.nodes.iter().enumerate() {
            let (name, value) = (self.names.node(index), self.value(&node.cell));
            self.statements.push(match node.cell {
                Cell::AtLeast { .. } | Cell::Lookup(_) => format!("const Bits {name} = {value};"),
                _ => format!("const Bits {name} = cut<{}>({value});", node.width),
            });
        }
        for (index, (bits, port)) in self.netlist.outputs.iter().zip(outputs).enumerate() {
            let is_signed = port.format.signed && !bits.is_empty();
            let code = if is_signed { self.signed(bits) } else { self.operand(bits) };
            self.statements.push(format!("y[{index}] = Output({code});"));
        }
    }

    /// A small table is a truth table for each bit, so that it becomes logic and not a memory.
    fn table(&self, index: usize, table: &Table) -> String {
        let body = if table.address_width() as usize <= LUT_INPUTS {
            let truth = |bit: u32| {
                table.values.iter().rev().fold(0, |high, value| high << 1 | (value >> bit & 1))
            };
            let columns =
                (0..table.width).map(|bit| (Some(format!("lut({:#x}ull, at)", truth(bit))), 1));
            format!("return {};", joined(columns).replace(" | ", "\n          | "))
        } else {
            let values =
                wrapped(table.values.iter().map(|value| format!("{value}u")), 12, "        ");
            format!("static const Bits rom[] = {{\n        {values}}};\n    return rom[at];")
        };
        format!("inline Bits {}(Bits at) {{\n    {body}\n}}\n", self.names.table(index))
    }

    fn value(&mut self, cell: &'a Cell) -> String {
        match cell {
            Cell::Input(port) => format!("Bits(std::int64_t(x[{port}]))"),
            Cell::AtLeast { value, threshold } => format!("{} >= {threshold}", self.operand(value)),
            Cell::Lookup(lookup) => self.entry(lookup),
            Cell::Select { cases, otherwise } => {
                let case = |(bit, value): &(Bit, Vec<Bit>)| {
                    format!("{} ? {} : ", self.operand(&[*bit]), self.operand(value))
                };
                cases.iter().map(case).collect::<String>() + &self.operand(otherwise)
            }
            Cell::Add { left, right, carry } => {
                let part = |part: &Part| match part {
                    Part::Bits(bits) => self.pieces(bits),
                    Part::Lookup(at) => {
                        vec![(Some(self.entry(at)), self.netlist.tables[at.table].width)]
                    }
                };
                let [left, right] = [left, right].map(|parts| joined(parts.iter().flat_map(part)));
                let carry =
                    self.pieces(&[*carry]).remove(0).0.map_or(String::new(), |c| format!(" + {c}"));
                format!("{left} + {right}{carry}")
            }
            Cell::Multiply { left, right, addend } => {
                let sum = if addend.is_empty() {
                    String::new()
                } else {
                    format!(" + {}", self.signed(addend))
                };
                format!("Bits({} * {}{sum})", self.signed(left), self.signed(right))
            }
            Cell::Primitive(_) => unreachable!("only the RTL is mapped"),
            Cell::Dot { operands, weights, bias } => self.dot(operands, weights, *bias),
        }
    }

    /// The rows of a matrix share their operands, and the positions of a convolution their weights.
    fn dot(&mut self, operands: &'a [Vec<Bit>], weights: &'a [i32], bias: i64) -> String {
        let (new_weights, new_operands) = (self.weights.len(), self.operands.len());
        let row = *self.weights.entry(weights).or_insert(new_weights);
        let vector = *self.operands.entry(operands).or_insert(new_operands);
        if row == new_weights {
            let values = wrapped(weights.iter().map(i32::to_string), 16, "    ");
            self.constants.push(format!("const std::int32_t WEIGHTS{row}[] = {{\n    {values}}};"));
        }
        if vector == new_operands {
            let values = wrapped(operands.iter().map(|bits| self.signed(bits)), 2, "        ");
            self.statements
                .push(format!("const std::int64_t operands{vector}[] = {{\n        {values}}};"));
        }
        format!("dot(WEIGHTS{row}, operands{vector}, {bias})")
    }

    fn entry(&self, lookup: &Lookup) -> String {
        format!("{}({})", self.names.table(lookup.table), self.operand(&lookup.address))
    }

    fn signed(&self, bits: &[Bit]) -> String {
        format!("as_signed({}, {})", self.operand(bits), bits.len())
    }

    fn operand(&self, bits: &[Bit]) -> String {
        joined(self.pieces(bits))
    }

    fn pieces(&self, bits: &[Bit]) -> Vec<(Option<String>, u32)> {
        let piece = |run: Run| match run {
            Run::Constant { value, .. } => (value > 0).then(|| format!("{value}ull")),
            Run::Slice { node, width, inverted: false, .. }
                if width == self.netlist.nodes[node].width =>
            {
                Some(self.names.node(node))
            }
            Run::Slice { node, low, width, inverted } => {
                let reader = if inverted { "inverse" } else { "bits" };
                Some(format!("{reader}({}, {}, {low})", self.names.node(node), low + width - 1))
            }
        };
        runs(bits).into_iter().map(|run| (piece(run), run.width())).collect()
    }
}
