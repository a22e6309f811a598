//! What the three hardware languages share: names, descriptions and templates.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value};
use trigsmith_cost::Vendor;

use super::{Design, names};
use crate::fixed::Port;
use crate::netlist::{Cell, Hardware, Netlist};

/// Names for what is inside a design. None is the design's own, which it would hide.
pub(super) struct Names<'a> {
    design: &'a str,
    netlist: &'a Netlist,
}

impl<'a> Names<'a> {
    pub fn new(design: &'a Design, netlist: &'a Netlist) -> Self {
        Names { design: design.name, netlist }
    }

    pub fn free(&self, name: impl Into<String>) -> String {
        let name = name.into();
        if name.eq_ignore_ascii_case(self.design) { name + "_i" } else { name }
    }

    pub fn node(&self, node: usize) -> String {
        self.free(match self.netlist.nodes[node].cell {
            Cell::Input(port) => format!("in{port}"),
            Cell::AtLeast { .. } => format!("test{node}"),
            Cell::Lookup(_) => format!("entry{node}"),
            Cell::Select { .. } => format!("choice{node}"),
            Cell::Add { .. } | Cell::Dot { .. } => format!("sum{node}"),
            Cell::Multiply { .. } => format!("product{node}"),
            Cell::Primitive(_) => format!("n{node}"),
        })
    }

    pub fn table(&self, table: usize) -> String {
        self.free(format!("TABLE{table}"))
    }
}

/// A port's name and format, safe in a comment.
pub(super) fn describe(port: &Port) -> String {
    let format = &port.format;
    let sign = if format.signed { "signed" } else { "unsigned" };
    let missing = format.missing.map_or(String::new(), |code| format!(", missing = {code}"));
    let (name, bits, offset, step) =
        (names::quoted(&port.name), format.bits, format.offset, format.step);
    format!("{name}, {bits} bits, {sign}, value = {offset:?} + {step:?} * code{missing}")
}

/// The device for a vendor's scripts: the user's, if it is that vendor's.
pub(super) fn part(hardware: &Hardware, vendor: Vendor) -> &str {
    let is_theirs = hardware.options.device().is_some_and(|part| part.vendor == vendor);
    let usual = if vendor == Vendor::Intel { "10AX115N2F45E1SG" } else { "xcvu13p-flga2577-2-e" };
    hardware.options.part.as_deref().filter(|_| is_theirs).unwrap_or(usual)
}

/// Fills in one of our own templates.
pub(super) fn render(template: &str, facts: &Value) -> String {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let syntax = SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build();
    environment.set_syntax(syntax.expect("the delimiters are the default ones"));
    environment.render_str(template, facts.clone()).expect("a template is given all that it names")
}

/// Items joined by commas, so many to a line.
pub(super) fn wrapped(
    items: impl Iterator<Item = String>,
    per_line: usize,
    indent: &str,
) -> String {
    let items: Vec<String> = items.collect();
    let lines: Vec<String> = items.chunks(per_line).map(|line| line.join(", ")).collect();
    lines.join(&format!(",\n{indent}"))
}
