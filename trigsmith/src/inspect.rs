//! `inspect`: models and compiled folders in words.

use std::fmt::{self, Display, Formatter};

use trigsmith_codegen::fixed::{self, Range, Value};
use trigsmith_codegen::netlist::{Estimate, Timing};
use trigsmith_model::{Forest, Link, Op, Task};
use trigsmith_optimise::Change;
use trigsmith_optimise::judge::{Rule, Rules};

use crate::folder::{Manifest, PortEntry};
use crate::{Compiled, Model, Predictor};

/// The most ports or names that a summary lists.
const LISTED: usize = 24;

impl Display for Predictor {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}", Shape(self.model()))?;
        let Predictor::Fixed(compiled) = self else { return Ok(()) };
        writeln!(f, "\nFixed model")?;
        for (index, op) in compiled.program.ops.iter().enumerate().skip(1) {
            let ranges = compiled.program.ranges(Value(index));
            let bits = Range::hull(ranges.iter().copied()).bits();
            writeln!(f, "  {index:>3}  {} -> {} x {bits} bits", fixed_op(op), ranges.len())?;
        }
        write!(f, "\n{}", Summary { compiled, manifest: &compiled.manifest, ports: usize::MAX })
    }
}

/// A float model's origin, inputs and operations.
struct Shape<'a>(&'a Model);

impl Display for Shape<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Shape(model) = self;
        let task = match model.task {
            Task::Binary => "binary classifier",
            Task::Multiclass => "multiclass classifier",
            Task::Regression => "regression",
        };
        writeln!(f, "Float model: {task}, from {}", model.origin.escape_debug())?;
        let names = model.port_names();
        let more = if names.len() > LISTED { " and more" } else { "" };
        writeln!(f, "  {} inputs: {:?}{more}", names.len(), &names[..names.len().min(LISTED)])?;
        if !model.classes.is_empty() {
            writeln!(f, "  classes: {:?}", model.classes)?;
        }
        if let Some(marker) = model.missing_marker {
            writeln!(f, "  {marker} stands for a missing value")?;
        }
        for (index, (op, width)) in model.ops.iter().zip(model.widths()).enumerate().skip(1) {
            writeln!(f, "  {index:>3}  {} -> {width}", float_op(op))?;
        }
        if !model.output_names.is_empty() {
            let names = &model.output_names;
            writeln!(f, "  outputs: {:?}", &names[..names.len().min(LISTED)])?;
        }
        writeln!(f, "  link: {}", link(&model.link))
    }
}

fn link(step: &Link) -> String {
    match step {
        Link::Identity => "none".into(),
        Link::Softmax | Link::Sort => kind(step),
        Link::Each { function, scale } => format!("{} of {scale} x score", kind(function)),
        Link::Heads(heads) => {
            let each =
                heads.iter().map(|head| format!("{} for {}", link(&head.link), head.outputs));
            each.collect::<Vec<_>>().join("; ")
        }
    }
}

/// The name of a value's variant, as the model file spells it.
fn kind(value: &impl fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

fn forest<T>(forest: &Forest<T>) -> String {
    let depth = forest.trees.iter().map(|tree| tree.depth()).max().unwrap_or(0);
    format!(
        "forest of {} trees, {} splits, depth {depth}",
        forest.trees.len(),
        forest.splits().count()
    )
}

fn float_op(op: &Op) -> String {
    match op {
        Op::Forest { forest: trees, .. } => forest(trees),
        Op::Dense { weights, .. } => format!("dense, {} weights", weights.len()),
        Op::Convolution { window, bias, .. } => {
            format!("convolution, {} filters of {:?}", bias.len(), window.kernel)
        }
        Op::Pool { window, kind: pooling, .. } => {
            format!("{} pool of {:?}", kind(pooling), window.kernel)
        }
        Op::Apply { function, .. } => kind(function),
        Op::Inputs => "inputs".into(),
        Op::Gather { .. } => "gather".into(),
        Op::Concat { .. } => "concatenate".into(),
        Op::Fill { .. } => "fill in missing values".into(),
        Op::Affine { .. } => "scale and shift".into(),
        Op::Clip { .. } => "clip".into(),
        Op::Add { .. } => "add".into(),
        Op::Multiply { .. } => "multiply".into(),
        Op::Table { .. } => "table".into(),
        Op::Neighbours { .. } => "nearest neighbours".into(),
        Op::Wrap { .. } => "pinned formats that wrap".into(),
        Op::Quantise { .. } => "pinned formats".into(),
    }
}

fn fixed_op(op: &fixed::Op) -> String {
    use fixed::Op;
    let bits = |weights: &[i32]| Range::of(weights.iter().map(|&weight| weight.into())).bits();
    match op {
        Op::Forest { forest: trees, .. } => {
            let leaves = Range::of(trees.trees.iter().flat_map(|tree| tree.leaves.iter().copied()));
            format!("{}, leaves of {} bits", forest(trees), leaves.bits())
        }
        Op::Matrix { weights, .. } => format!("matrix, weights of {} bits", bits(weights)),
        Op::Convolution { weights, .. } => {
            format!("convolution, weights of {} bits", bits(weights))
        }
        Op::Pool { kind: pooling, .. } => format!("{} pool", kind(pooling)),
        Op::Table { tables, .. } => {
            format!("table, {} entries", tables.iter().map(|t| t.values.len()).sum::<usize>())
        }
        Op::Inputs => "inputs".into(),
        Op::Gather { .. } => "gather".into(),
        Op::Concat { .. } => "concatenate".into(),
        Op::Replace { .. } => "fill in missing values".into(),
        Op::Add { .. } => "add".into(),
        Op::Multiply { .. } => "multiply".into(),
        Op::Wrap { .. } => "wrap".into(),
        Op::Requantise { .. } => "requantise".into(),
        Op::Compare { .. } => "compare".into(),
        Op::Argmax { .. } => "argmax".into(),
    }
}

/// A compiled model's ports and figures.
pub struct Summary<'a> {
    compiled: &'a Compiled,
    manifest: &'a Manifest,
    ports: usize,
}

impl Compiled {
    /// What `compile` prints, given the manifest that writing the folder gave.
    pub fn summary<'a>(&'a self, manifest: &'a Manifest) -> Summary<'a> {
        Summary { compiled: self, manifest, ports: LISTED }
    }
}

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let manifest = self.manifest;
        let ports = || manifest.inputs.iter().chain(&manifest.outputs);
        let width = ports().map(|port| port.name.escape_debug().count()).max().unwrap_or(0).max(4);
        writeln!(f, "  {:width$}  bits  {:>10}  range", "port", "step")?;
        for side in [&manifest.inputs, &manifest.outputs] {
            side.iter().take(self.ports).try_for_each(|port| port_line(f, port, width))?;
            if side.len() > self.ports {
                writeln!(f, "  and {} more", side.len() - self.ports)?;
            }
        }
        let (rows, tolerance) = (manifest.error_rows, manifest.tolerance);
        if let Some(change) = manifest.optimiser {
            writeln!(
                f,
                "The model was {}.",
                match change {
                    Change::Rounded => "only rounded",
                    Change::Pruned => "pruned and rounded",
                    Change::Refitted => "refitted: its trees were grown anew",
                    Change::Replaced => "replaced by a smaller network that learned its scores",
                }
            )?;
        }
        let rules =
            Rules { overall: manifest.score_error, tails: manifest.tail_error, ..manifest.rules };
        match (manifest.score_error, manifest.seeded_score_error) {
            (Some(_), _) => write_score_error(f, &rules, rows, tolerance)?,
            (None, Some(error)) => writeln!(
                f,
                "Score error not measured: give [[data]] for that. On seeded rows it is {error:.4}."
            )?,
            (None, None) => {
                writeln!(f, "Score error not measured: the float scores did not vary.")?
            }
        }
        if let Some(bound) =
            manifest.outputs.iter().filter_map(|port| port.error_bound).reduce(f64::max)
        {
            writeln!(
                f,
                "For every input code, the raw scores are proven to be within {bound:.3e} of the float model's."
            )?;
        }
        let wrapped =
            Compiled::wrapping_note(manifest.wrapped_inside, manifest.saturation_inside[1]);
        let inside = self.compiled.saturation_inside_note(manifest.saturation_inside);
        for note in self
            .compiled
            .saturation_note(&manifest.saturation)
            .into_iter()
            .chain(inside)
            .chain(wrapped)
        {
            writeln!(f, "{note}")?;
        }
        let (hardware, fabric) = (&manifest.options.hardware, manifest.options.hardware.fabric());
        if let Some(Estimate { sites, luts, flip_flops, dsps, .. }) = manifest.estimate {
            let how = if hardware.primitives { "Mapped" } else { "Estimated" };
            // The first release had neither sites nor fabrics.
            let counts_sites = sites > 0;
            let sites = if counts_sites { format!(" in {sites} sites") } else { String::new() };
            writeln!(
                f,
                "{how} area: {luts} LUTs{sites}, {flip_flops} flip-flops, {dsps} DSP blocks."
            )?;
            if counts_sites {
                writeln!(
                    f,
                    "Priced for the {} fabric. Its delays are {}.",
                    fabric.name, fabric.delays.checked
                )?;
            }
        }
        if let Some(Timing { clocks, clock_mhz, latency_ns, bunch_crossings, .. }) = manifest.timing
        {
            writeln!(
                f,
                "Latency: {clocks} clocks at {clock_mhz} MHz, {latency_ns:.1} ns, {bunch_crossings:.2} bunch crossings, from your register on x to yours on y (latency_cycles is {}).",
                clocks - 1
            )?;
        }
        Ok(())
    }
}

/// The lines for a score error that was measured on the user's rows.
pub(crate) fn write_score_error(
    f: &mut Formatter,
    rules: &Rules,
    rows: u64,
    tolerance: f64,
) -> fmt::Result {
    let [error, tail] = [rules.overall, rules.tails].map(Option::unwrap_or_default);
    writeln!(
        f,
        "Score error {error:.4}, and {tail:.4} in the worst 1% tail, on {rows} rows (tolerance {tolerance})."
    )?;
    let others = [
        ("the worst output", rules.each_output.filter(|&own| own != error), Rule::EachOutput),
        ("the worst class", rules.each_class, Rule::EachClass),
        ("the middle 90%", rules.bulk, Rule::Bulk),
        ("with weights", rules.weights, Rule::Overall),
        ("the worst input's probes", rules.probes, Rule::Probes),
        ("the mean on high probes", rules.probe_bias, Rule::ProbeBias),
    ];
    let text = |(name, figure, rule): (&str, Option<f64>, Rule)| {
        Some(format!("{name} {:.4} of {:.4}", figure?, rule.factor() * tolerance))
    };
    let others: Vec<String> = others.into_iter().filter_map(text).collect();
    if others.is_empty() { Ok(()) } else { writeln!(f, "Other rules: {}.", others.join("; ")) }
}

fn port_line(f: &mut Formatter, port: &PortEntry, width: usize) -> fmt::Result {
    let format = port.format();
    let name = port.name.escape_debug().to_string();
    if port.bits == 0 {
        return writeln!(f, "  {name:width$}     0  {:>10}  not used", "");
    }
    let [low, high] = format.limits().map(|end| end as f32);
    let exponent = libm::log2(port.step);
    let step = if exponent.fract() == 0.0 && exponent.abs() > 2.0 {
        format!("2^{exponent}")
    } else {
        (port.step as f32).to_string()
    };
    let missing = port.missing.map(|code| format!(", missing is code {code}")).unwrap_or_default();
    writeln!(f, "  {name:width$}  {:>4}  {step:>10}  {low} to {high}{missing}", port.bits)
}
