//! Writes a student as a float model whose pinned formats give the same integers.

use trigsmith_model::{Format, Lookup, Model, Op, Rounding, Value};

use super::bundle::LANES;
use super::student::Student;
use super::training::Training;
use crate::input::push_ports;

/// What the tables of a source read.
struct Index {
    format: Format,
    /// The source's code when the index is 0. A node that cannot saturate is read whole.
    first_code: i64,
}

/// One node's tables, as whole numbers from 0 up.
struct Sum {
    tables: Vec<(usize, Lookup)>,
    /// What the node adds to them, in units.
    constant: f64,
}

impl Training {
    /// The student as it is now. Its units must be settled, as they are in a draft.
    pub fn model(&self) -> Model {
        let (student, set) = (&self.student, &self.set);
        let mut model = set.header.clone();
        let features = &set.features[..model.inputs.len()];
        let quantisers: Vec<_> = features.iter().map(|feature| feature.quantiser).collect();
        let formats = student.sources.iter().filter_map(|source| {
            let format = source.port.as_ref()?.format;
            Some(Format { bits: if source.bundles.is_empty() { 0 } else { format.bits }, ..format })
        });
        let mut formats: Vec<Format> = formats.collect();
        let mut codes = push_ports(&mut model, &quantisers, &mut formats);
        let mut indices: Vec<Index> =
            formats.into_iter().map(|format| Index { format, first_code: 0 }).collect();
        let mut first = 0;
        for &count in &student.levels[..student.levels.len() - 1] {
            let nodes = first..first + count;
            first += count;
            let sums: Vec<Sum> = nodes.clone().map(|node| student.sum(node, &indices)).collect();
            let (new, biases): (Vec<Index>, Vec<f64>) = nodes
                .zip(&sums)
                .map(|(node, sum)| student.index(node, sum, set.fabric.table_inputs as u32))
                .unzip();
            let input = push_sums(&mut model, codes, sums, biases);
            let formats = new.iter().map(|index| index.format).collect();
            let level = model.push(Op::Quantise { input, formats });
            codes = model.push(Op::Concat { inputs: vec![codes, level] });
            indices.extend(new);
        }

        let sums: Vec<Sum> =
            (0..set.outputs).map(|output| student.sum(first + output, &indices)).collect();
        let (scale, shift) = sums
            .iter()
            .enumerate()
            .map(|(output, sum)| {
                let (mean, spread) = set.scaling.of_value(output);
                let scale = f64::from(student.unit(first + output)) * spread;
                (scale, mean + scale * sum.constant)
            })
            .unzip();
        let input = push_sums(&mut model, codes, sums, vec![0.0; set.outputs]);
        model.push(Op::Affine { input, scale, shift });
        model
    }
}

impl Student {
    fn sum(&self, node: usize, indices: &[Index]) -> Sum {
        let (group, lane, unit) = (node / LANES, node % LANES, f64::from(self.unit(node)));
        let mut sum =
            Sum { tables: vec![], constant: f64::from(self.biases[group].0[lane]) / unit };
        for (number, (source, index)) in self.sources.iter().zip(indices).enumerate() {
            let Some(bundle) = source.bundles.iter().find(|bundle| bundle.group == group) else {
                continue;
            };
            let value = |code: i64| {
                let code = (index.first_code + code).clamp(0, bundle.values.len() as i64 - 1);
                f64::from(bundle.values[code as usize].0[lane]) / unit
            };
            let values: Vec<f64> = (0..=index.format.codes()[1]).map(value).collect();
            let lowest = values.iter().copied().fold(f64::MAX, f64::min);
            let values: Vec<f64> = values.iter().map(|value| (value - lowest).round()).collect();
            sum.constant += lowest;
            if values.iter().any(|&value| value > 0.0) {
                let Format { offset: first, step, .. } = index.format;
                sum.tables.push((number, Lookup { first, step, values }));
            }
        }
        sum
    }

    /// How a hidden node's sum is read, and what is added to it first. Up to `free_bits` cost the same.
    fn index(&self, node: usize, sum: &Sum, free_bits: u32) -> (Index, f64) {
        let source = &self.sources[self.features() + node];
        let (bits, unit, is_read) =
            (source.bits(), f64::from(self.unit(node)), !source.bundles.is_empty());
        let step = (libm::ldexp(unit, bits as i32).recip()).round().max(1.0);
        let constant = (sum.constant + 0.5 / unit).floor();
        let highest = |table: &Lookup| table.values.iter().copied().fold(0.0, f64::max);
        let top = sum.tables.iter().map(|(_, table)| highest(table)).sum::<f64>();
        let remainder = constant.rem_euclid(step);
        let whole = Format::covering(0, ((top + remainder) / step) as i64, step, 0.0);
        let format = |bits| Format {
            bits: if is_read { bits } else { 0 },
            rounding: Rounding::Floor,
            ..whole
        };
        if whole.bits <= bits.max(free_bits) {
            (
                Index { format: format(whole.bits), first_code: constant.div_euclid(step) as i64 },
                remainder,
            )
        } else {
            (Index { format: format(bits), first_code: 0 }, constant)
        }
    }
}

/// Appends the tables of some nodes, and their sums.
fn push_sums(model: &mut Model, codes: Value, sums: Vec<Sum>, bias: Vec<f64>) -> Value {
    let owners: Vec<usize> =
        sums.iter().enumerate().flat_map(|(node, sum)| vec![node; sum.tables.len()]).collect();
    let (indices, tables): (Vec<usize>, Vec<Lookup>) =
        sums.into_iter().flat_map(|sum| sum.tables).unzip();
    if tables.is_empty() {
        let input = model.push(Op::Gather { input: codes, indices: vec![0] });
        return model.push(Op::Dense { input, weights: vec![0.0; bias.len()], bias });
    }
    let weights = (0..bias.len())
        .flat_map(|node| owners.iter().map(move |&owner| f32::from(owner == node)))
        .collect();
    let input = model.push(Op::Gather { input: codes, indices });
    let input = model.push(Op::Table { input, tables });
    model.push(Op::Dense { input, weights, bias })
}
