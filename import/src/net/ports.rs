//! Gives ports to a model whose quantisers each read a part of its inputs, or the same input in
//! several ways.

use trigsmith_model::{Format, Model, Op, Rounding, Value, repeating, shortest_repeat};

/// Puts one quantiser on all the inputs, if that changes no result. Says whether the model has one.
pub fn pin_ports(model: &mut Model) -> bool {
    if let [(_, Op::Quantise { .. } | Op::Wrap { .. })] =
        Vec::from_iter(model.readers(Value::INPUTS))[..]
    {
        return true;
    }
    let Some(front) = front(model) else { return false };
    model.ops.iter_mut().flat_map(Op::operands_mut).for_each(|value| value.0 += 1);
    model.ops.insert(1, front);
    true
}

fn front(model: &Model) -> Option<Op> {
    let mut readers: Vec<Vec<Format>> = vec![vec![]; model.inputs.len()];
    // For each value that only rearranges the inputs, which input each of its elements is.
    let mut sources: Vec<Option<Vec<usize>>> = vec![Some((0..readers.len()).collect())];
    let mut wraps = None;
    for op in &model.ops[1..] {
        let read: Vec<_> = op.operands().iter().map(|value| sources[value.0].as_ref()).collect();
        let source = match (op, &read[..]) {
            _ if read.iter().all(Option::is_none) => None,
            (Op::Gather { indices, .. }, [Some(from)]) => {
                Some(indices.iter().map(|&at| from[at]).collect())
            }
            (Op::Concat { .. }, _) if !read.contains(&None) => {
                Some(read.into_iter().flatten().flatten().copied().collect())
            }
            // A constant is made as 0 times an input.
            (Op::Affine { scale, .. }, _) if *scale == [0.0] => None,
            (Op::Quantise { formats, .. } | Op::Wrap { formats, .. }, [Some(from)]) => {
                let does_wrap = matches!(op, Op::Wrap { .. });
                (*wraps.get_or_insert(does_wrap) == does_wrap).then_some(())?;
                let used =
                    from.iter().enumerate().map(|(at, &input)| (input, *repeating(formats, at)));
                used.filter(|(_, format)| format.bits > 0)
                    .for_each(|(input, format)| readers[input].push(format));
                None
            }
            _ => return None,
        };
        sources.push(source);
    }
    let formats =
        shortest_repeat(readers.iter().map(|formats| serving(formats)).collect::<Option<_>>()?);
    let input = Value::INPUTS;
    sources[model.output().0].is_none().then_some(())?;
    Some(if wraps? { Op::Wrap { input, formats } } else { Op::Quantise { input, formats } })
}

/// A format from whose codes each of `formats` gets what it would from the number itself.
fn serving(formats: &[Format]) -> Option<Format> {
    let Some(first) = formats.first() else { return Some(Format::covering(0, 0, 1.0, 0.0)) };
    if formats.iter().all(|format| format == first) {
        return Some(*first);
    }
    // Rounding halves up needs one more bit than it keeps, and nothing below that.
    let needed = |format: &Format| match format.rounding {
        _ if format.offset != 0.0 || format.single_precision => None,
        Rounding::Floor => Some(format.step),
        Rounding::HalfUp => Some(format.step / 2.0),
        _ => None,
    };
    let step =
        formats.iter().map(needed).try_fold(f64::MAX, |least, step| Some(least.min(step?)))?;
    let low = formats.iter().map(|format| format.limits()[0]).fold(0.0, f64::min);
    let end = formats.iter().map(|format| format.limits()[1] + format.step).fold(0.0, f64::max);
    let codes = Format::covering(
        (low / step).max(-1e18) as i64,
        (end / step).min(1e18) as i64 - 1,
        step,
        0.0,
    );
    Some(Format { rounding: Rounding::Floor, ..codes }).filter(|format| format.check().is_ok())
}
