//! Takes a program's operations in order, gives each its place in memory, and picks its kernel.

use super::asm::{Asm, Type};
use super::dense::{Filters, Layer};
use super::elements::{self, Admission, Pairing, Vector, period};
use super::forest::{self, Feature};
use super::frame::{Buffer, Frame, Home, storage};
use super::window;
use crate::fixed::{Domain, Op, Pooling, Program, Range, Value, Window, normal_form};

pub struct Lowering<'a> {
    pub asm: Asm,
    pub frame: Frame,
    program: &'a Program,
    /// The caller's arrays.
    inputs: Buffer,
    outputs: Buffer,
    admissions: Vec<Admission>,
    /// Where each value is, while it is needed.
    buffers: Vec<Option<Buffer>>,
    /// The operations that read each value, in order.
    readers: Vec<Vec<usize>>,
}

impl<'a> Lowering<'a> {
    pub fn new(asm: Asm, program: &'a Program, [input, output]: [Type; 2]) -> Self {
        let mut readers = vec![vec![]; program.ops.len()];
        for (index, op) in program.ops.iter().enumerate() {
            op.operands().iter().for_each(|value| readers[value.0].push(index));
        }
        Lowering {
            asm,
            frame: Frame::new(),
            program,
            inputs: Buffer { home: Home::Inputs, kind: input, len: program.inputs.len() },
            outputs: Buffer { home: Home::Outputs, kind: output, len: program.outputs.len() },
            admissions: program.inputs.iter().map(|port| Admission::new(&port.format)).collect(),
            buffers: vec![None; program.ops.len()],
            readers,
        }
    }

    pub fn run(&mut self) {
        for (index, op) in self.program.ops.iter().enumerate() {
            // A rescale that was fused has its buffer already.
            if self.buffers[index].is_none() {
                self.lower(Value(index), op);
            }
            for value in op.operands() {
                if self.readers[value.0].last() == Some(&index) {
                    self.buffers[value.0].take().into_iter().for_each(|b| self.frame.free(b));
                }
            }
        }
    }

    fn vector(&self, value: Value) -> Vector<'a> {
        let buffer = self.buffers[value.0].expect("a value is kept until its last reader");
        Vector { buffer, ranges: self.program.ranges(value) }
    }

    /// Makes room for a value.
    fn result(&mut self, value: Value) -> Vector<'a> {
        let ranges = self.program.ranges(value);
        self.buffers[value.0] = Some(if value == self.program.output() {
            self.outputs
        } else {
            self.frame.allocate(storage(Range::hull(ranges.iter().copied())), ranges.len())
        });
        self.vector(value)
    }

    fn lower(&mut self, value: Value, op: &Op) {
        match op {
            Op::Inputs => self.admit(),
            Op::Matrix { input, weights, bias } => {
                let window = Window::new([1, 1], self.program.ranges(*input).len(), [1, 1]);
                self.convolve(value, *input, &window, weights, bias);
            }
            Op::Convolution { input, window, weights, bias } => {
                self.convolve(value, *input, window, weights, bias);
            }
            Op::Pool { input, window, kind } => {
                let fill = if *kind == Pooling::Max { self.vector(*input).hull().low } else { 0 };
                self.with_padding(*input, window, fill, |this, window, image| {
                    let output = this.result(value);
                    window::pool(&mut this.asm, window, *kind, image, output);
                });
            }
            Op::Forest { input, missing, forest } => {
                let features = self.features(*input, missing);
                let domain = |x: &Feature| Domain::new(x.admission.ordinary, x.admission.missing);
                let forest = &normal_form(forest, &Vec::from_iter(features.iter().map(domain)));
                let (input, output) = (self.vector(*input).buffer, self.result(value));
                forest::Job { forest, features, input, output }
                    .emit(&mut self.asm, &mut self.frame);
            }
            _ => self.lower_elements(value, op),
        }
    }

    fn lower_elements(&mut self, value: Value, op: &Op) {
        let inputs: Vec<_> = op.operands().into_iter().map(|value| self.vector(value)).collect();
        let output = self.result(value);
        let (asm, input, to) = (&mut self.asm, inputs[0], output.buffer);
        let mut pair = |pairing| elements::pair(asm, pairing, [input, inputs[1]], output);
        match op {
            Op::Add { .. } => pair(Pairing::Add),
            Op::Multiply { .. } => pair(Pairing::Multiply),
            Op::Compare { .. } => pair(Pairing::Compare),
            Op::Gather { indices, .. } => elements::gather(asm, input, to, indices),
            Op::Concat { .. } => elements::concatenate(asm, &inputs, to),
            Op::Replace { replacements, .. } => elements::replace(asm, input, to, replacements),
            Op::Requantise { rescales, .. } => elements::requantise(asm, input, to, rescales),
            Op::Wrap { widths, .. } => elements::wrap(asm, input, to, widths),
            Op::Table { tables, .. } => elements::look_up(asm, input, to, tables),
            Op::Argmax { .. } => elements::argmax(asm, input, to),
            Op::Inputs
            | Op::Forest { .. }
            | Op::Matrix { .. }
            | Op::Convolution { .. }
            | Op::Pool { .. } => {
                unreachable!("`lower` takes these")
            }
        }
    }

    /// The caller's codes are read where they are, if none can need clamping or only forests read them.
    fn admit(&mut self) {
        let reserved: Vec<_> = self.admissions.iter().map(|admission| admission.missing).collect();
        let admits_itself = |&reader: &usize| matches!(&self.program.ops[reader], Op::Forest { missing, .. } if *missing == reserved);
        let kind = self.inputs.kind;
        let are_sound = kind.bytes > 1 && self.admissions.iter().all(|a| a.keeps(kind.range()));
        let is_output = self.program.output() == Value::INPUTS;
        if !is_output && (are_sound || self.readers[0].iter().all(admits_itself)) {
            self.buffers[0] = Some(self.inputs);
        } else {
            let output = self.result(Value::INPUTS).buffer;
            elements::admit(&mut self.asm, self.inputs, output, &self.admissions);
        }
    }

    fn features(&self, input: Value, missing: &[Option<i64>]) -> Vec<Feature> {
        let Vector { buffer, ranges } = self.vector(input);
        let feature = |(index, (&range, &missing)): (usize, (&Range, &Option<i64>))| {
            if buffer.home == Home::Inputs && missing == self.admissions[index].missing {
                return Feature { stored: buffer.kind.range(), admission: self.admissions[index] };
            }
            let missing = missing.filter(|&code| range.contains(code));
            Feature { stored: range, admission: Admission { ordinary: range, missing } }
        };
        ranges.iter().zip(missing).enumerate().map(feature).collect()
    }

    /// Runs `emit` on a window that has no padding, over a padded copy of the image if need be.
    fn with_padding(
        &mut self,
        input: Value,
        window: &Window,
        fill: i64,
        emit: impl FnOnce(&mut Self, &Window, Vector),
    ) {
        let (input, padded) = (self.vector(input), window::padded(window));
        if padded == *window {
            return emit(self, window, input);
        }
        let ranges = [Range::hull([input.hull(), Range::point(fill)])];
        let len = padded.image[0] * padded.image[1] * window.channels;
        let buffer = self.frame.allocate(storage(ranges[0]), len);
        window::pad(&mut self.asm, window, input, buffer, fill);
        emit(self, &padded, Vector { buffer, ranges: &ranges });
        self.frame.free(buffer);
    }

    fn convolve(
        &mut self,
        value: Value,
        input: Value,
        window: &Window,
        weights: &[i32],
        bias: &[i64],
    ) {
        let filters = weights.len() / window.filter_len();
        let ranges = self.program.ranges(value);
        let of_filter =
            |filter: usize| Range::hull(ranges[filter..].iter().step_by(filters).copied());
        let sums: Vec<_> = (0..filters).map(of_filter).collect();
        let is_per_filter = filters.is_multiple_of(period(bias).len());
        let bias_now = if is_per_filter { bias[..filters].to_vec() } else { vec![0; filters] };
        let plain = Filters { weights: weights.into(), bias: bias_now, sums, rescales: vec![] };
        let fused = match self.readers[value.0][..] {
            [reader] if is_per_filter => match &self.program.ops[reader] {
                Op::Requantise { rescales, .. } => {
                    plain.fused(period(rescales)).map(|filters| (Value(reader), filters))
                }
                _ => None,
            },
            _ => None,
        };
        let (result, filters) = fused.unwrap_or((value, plain));
        let output = self.result(result);
        self.with_padding(input, window, 0, |this, window, input| {
            let Filters { weights, bias, sums, rescales } = &filters;
            Layer { window, input, weights, bias, sums, rescales, output: output.buffer }
                .emit(&mut this.asm);
        });
        if !is_per_filter {
            elements::add_constants(&mut self.asm, output, bias);
        }
    }
}
