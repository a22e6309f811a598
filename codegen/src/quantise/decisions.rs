//! Appends decisions to a fixed model: cuts that arrive on ports, and the winning class.

use super::interface::behind_ports;
use super::link::reduce;
use crate::fixed::{Builder, Format, Op, Pooling, Port, Program, Range, Rounding, Value};
use crate::{Error, Result};

/// The most thresholds that a design may have.
const MOST_THRESHOLDS: usize = 1024;

/// The decisions that firmware is to make.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decisions {
    /// The number of threshold inputs, each with a bit that is 1 at or above it.
    pub thresholds: usize,
    /// The output that is cut on. By default it is the highest.
    pub class: Option<usize>,
    /// Whether the index of the highest score is an output.
    pub argmax: bool,
}

/// The program with the inputs `threshold0`, … after its own, and the outputs `pass0`, … and
/// `argmax` after its own.
pub fn add_decisions(program: Program, decisions: Decisions) -> Result<Program> {
    let Decisions { thresholds, class, argmax } = decisions;
    let (features, count) = (program.inputs.len(), program.outputs.len());
    check(&program, decisions)?;
    let cut_on = class.map_or(0..count, |class| class..class + 1);
    let codes = Range::hull(
        program.outputs[cut_on.clone()].iter().map(|port| Range::of_format(&port.format)),
    );
    let Format { step, offset, .. } = program.outputs[cut_on.start].format;
    // One code past the highest score lets a threshold pass nothing. Rounding up keeps `>=` exact.
    let threshold = Format::covering(codes.low.min(0), codes.high.max(0) + 1, step, offset);
    let ports = Port::numbered(
        "threshold",
        vec![Format { rounding: Rounding::Ceil, ..threshold }; thresholds],
    );
    if let Some(port) =
        ports.iter().find(|port| program.inputs.iter().any(|own| own.name == port.name))
    {
        return Err(Error::invalid(format!(
            "[[thresholds]] adds an input {:?}, which the model has already",
            port.name
        )));
    }

    let mut outputs = program.outputs.clone();
    let all = [program.inputs.clone(), ports].concat();
    let program = behind_ports(program, all)?;
    let (scores, results) = (program.scores, program.output());
    let mut builder = Builder::resume(program);
    let mut parts = vec![results];
    if thresholds > 0 {
        let highest =
            if cut_on.len() > 1 { reduce(&mut builder, results, Pooling::Max)? } else { results };
        let left =
            builder.push(Op::Gather { input: highest, indices: vec![cut_on.start; thresholds] })?;
        let right = builder.push(Op::Gather {
            input: Value::INPUTS,
            indices: (features..features + thresholds).collect(),
        })?;
        parts.push(builder.push(Op::Compare { left, right })?);
        outputs.extend(Port::numbered("pass", vec![Format::covering(0, 1, 1.0, 0.0); thresholds]));
    }
    if argmax {
        parts.push(builder.push(Op::Argmax { input: scores })?);
        outputs.push(Port {
            name: "argmax".into(),
            format: Format::covering(0, count as i64 - 1, 1.0, 0.0),
        });
    }
    let all = builder.push(Op::Concat { inputs: parts })?;
    builder.finish_with(all, outputs)
}

fn check(program: &Program, Decisions { thresholds, class, argmax }: Decisions) -> Result<()> {
    let (formats, count) = (&program.score_formats, program.outputs.len());
    let shared = formats.iter().all(|f| (f.step, f.offset) == (formats[0].step, formats[0].offset));
    Err(Error::invalid(match class {
        _ if thresholds > MOST_THRESHOLDS => format!("[[thresholds]] is past the limit of {MOST_THRESHOLDS}"),
        _ if argmax && count == 1 => "[[argmax]] needs several classes, and the model has one score; use [[thresholds=1]]".into(),
        Some(class) if class >= count => format!("[[class={class}]] is not one of the model's {count} outputs"),
        _ if !shared && (argmax || class.is_none()) => {
            "the outputs differ in step or offset, so their codes do not compare; pick one with [[class]]".into()
        }
        _ => return Ok(()),
    }))
}
