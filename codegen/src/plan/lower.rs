//! Turns operations into steps, one after another.

use trigsmith_runtime_nostd::kernels::{
    Argmax, BYTES, Binary, Frame, Gather, INTS, Lookup, Operator, Pool, Region, Replace,
    Requantise, Word, Wrap,
};

use super::arena::Arena;
use super::filters::Filters;
use super::{Step, Steps, index, limits};
use crate::fixed::{
    Format, Op, Pooling, Port, Program, Replacement, Rescale, Table, Value, Window,
};

/// Lays a program out for `lanes` events side by side.
pub fn steps<W: Word>(program: &Program, lanes: usize) -> Steps<W> {
    let mut planner = Planner { program, lanes, arena: Arena::default(), steps: vec![], work: 0 };
    let mut readers = vec![0; program.ops.len()];
    program.ops.iter().flat_map(Op::operands).for_each(|operand| readers[operand.0] += 1);
    let mut places = vec![planner.place(program.inputs.len())];
    while let Some(op) = program.ops.get(places.len()) {
        let value = Value(places.len());
        let output = match Filters::of(program, value, readers[value.0] == 1) {
            Some(filters) => {
                let output = planner.filters(&filters, places[filters.input.0]);
                places.extend(filters.rescales.map(|_| output));
                output
            }
            None => planner.op(op, &places, program.ranges(value).len()),
        };
        places.push(output);
        for operand in op.operands() {
            readers[operand.0] -= 1;
            if readers[operand.0] == 0 {
                planner.arena.release(places[operand.0]);
            }
        }
    }
    planner.finish(places[0], places[program.output().0])
}

pub struct Planner<'a, W: Word> {
    pub program: &'a Program,
    pub lanes: usize,
    pub arena: Arena,
    pub steps: Vec<Step<W>>,
    /// The most bytes of working space that a step needs.
    work: usize,
}

impl<W: Word> Planner<'_, W> {
    /// A place for a value of `width` elements.
    pub fn place(&mut self, width: usize) -> Region {
        self.arena.take(width * self.lanes)
    }

    /// Appends a step that needs `bytes` of working space.
    pub fn push_with_work(&mut self, step: Step<W>, bytes: usize) {
        self.work = self.work.max(bytes);
        self.steps.push(step);
    }

    fn op(&mut self, op: &Op, places: &[Region], width: usize) -> Region {
        let (output, lanes) = (self.place(width), self.lanes);
        let binary = |left: &Value, right: &Value, operator| {
            Step::Binary(Binary { left: places[left.0], right: places[right.0], output, operator })
        };
        match op {
            Op::Inputs | Op::Matrix { .. } | Op::Convolution { .. } => {
                unreachable!("the frame and the filters are planned apart")
            }
            Op::Gather { input, indices } => {
                self.gather(places[input.0], output, indices.iter().copied().map(Some));
            }
            Op::Concat { inputs } => {
                let mut start = output.start;
                for input in inputs.iter().map(|input| places[input.0]) {
                    self.gather(input, Region { start, ..input }, (0..input.len / lanes).map(Some));
                    start += input.len;
                }
            }
            Op::Replace { input, replacements } => {
                self.replace(places[input.0], output, replacements)
            }
            Op::Forest { input, missing, forest } => {
                self.forest(
                    forest,
                    self.program.ranges(*input),
                    missing,
                    [places[input.0], output],
                );
            }
            Op::Pool { input, window, kind } => self.pool(places[input.0], output, window, *kind),
            Op::Add { left, right } => self.steps.push(binary(left, right, Operator::Add)),
            Op::Multiply { left, right } => {
                self.steps.push(binary(left, right, Operator::Multiply))
            }
            Op::Compare { left, right } => self.steps.push(binary(left, right, Operator::Compare)),
            Op::Requantise { input, rescales } => {
                self.requantise(places[input.0], output, rescales)
            }
            Op::Wrap { input, widths } => {
                let codes = widths.iter().map(|width| width.codes());
                let rules = codes.map(|r| [-r.low, r.high - r.low, r.low].map(W::wrap)).collect();
                self.steps.push(Step::Wrap(Wrap { input: places[input.0], output, lanes, rules }));
            }
            Op::Table { input, tables } => self.look_up(places[input.0], output, tables),
            Op::Argmax { input } => {
                let argmax = Argmax { input: places[input.0], output };
                self.push_with_work(Step::Argmax(argmax), lanes * size_of::<W>());
            }
        }
        output
    }

    /// Sets each element of `output` to its source in `input`, or to 0 if it has none.
    pub fn gather(
        &mut self,
        input: Region,
        output: Region,
        sources: impl Iterator<Item = Option<usize>>,
    ) {
        let (mut spans, mut pads) = (Vec::<[usize; 3]>::new(), false);
        for (target, source) in sources.enumerate() {
            match (source, spans.last_mut()) {
                (None, _) => pads = true,
                (Some(source), Some([from, to, len]))
                    if [*from + *len, *to + *len] == [source, target] =>
                {
                    *len += 1
                }
                (Some(source), _) => spans.push([source, target, 1]),
            }
        }
        let spans =
            spans.iter().map(|span| span.map(|elements| index(elements * self.lanes))).collect();
        self.steps.push(Step::Gather(Gather { input, output, pads, spans }));
    }

    pub fn requantise(&mut self, input: Region, output: Region, rescales: &[Rescale]) {
        let rule = |&Rescale { multiplier, addend, shift, to_even, min, max }: &Rescale| {
            let ties = if to_even { (1 << shift) - 1 } else { 0 };
            let [multiplier, addend, shift, ties] =
                [multiplier, addend, shift.into(), ties].map(W::wrap);
            [multiplier, addend, shift, ties, W::saturate(min), W::saturate(max)]
        };
        let rules = rescales.iter().map(rule).collect();
        self.steps.push(Step::Requantise(Requantise { input, output, lanes: self.lanes, rules }));
    }

    fn replace(&mut self, input: Region, output: Region, replacements: &[Option<Replacement>]) {
        let rule = |replacement: &Option<Replacement>| {
            let possible =
                replacement.filter(|replacement| limits::<W>().contains(replacement.code));
            possible.map_or([0; 2], |Replacement { code, with }| [code, with]).map(W::wrap)
        };
        let rules = replacements.iter().map(rule).collect();
        self.steps.push(Step::Replace(Replace { input, output, lanes: self.lanes, rules }));
    }

    fn look_up(&mut self, input: Region, output: Region, tables: &[Table]) {
        let (mut rules, mut entries) = (vec![], vec![]);
        for table in tables {
            rules.push(W::wrap((entries.len() as i64).wrapping_sub(table.first)));
            entries.extend(table.values.iter().copied().map(W::wrap));
        }
        let (rules, entries) = (rules.into(), entries.into());
        self.steps.push(Step::Lookup(Lookup { input, output, lanes: self.lanes, rules, entries }));
    }

    fn pool(&mut self, input: Region, output: Region, window: &Window, kind: Pooling) {
        let pixel = window.channels * self.lanes;
        let windows = || (0..window.positions()).map(|position| window.taps(position));
        let counts = windows().map(|taps| index(taps.count())).collect();
        let members = windows().flatten().map(|(_, member)| index(member * pixel)).collect();
        let sums = kind == Pooling::Sum;
        self.steps.push(Step::Pool(Pool { input, output, pixel, sums, counts, members }));
    }

    fn finish(self, input: Region, output: Region) -> Steps<W> {
        let limits = |format: &Format| {
            let [low, high] = format.ordinary();
            [low, high, format.missing.unwrap_or(low)].map(W::wrap)
        };
        let vector = |ports: &[Port]| {
            [0, 1, 2]
                .map(|part| std::array::from_fn(|i| limits(&ports[i % ports.len()].format)[part]))
        };
        let value_lines = (self.arena.words * size_of::<W>()).div_ceil(BYTES);
        let frame = Frame {
            lanes: self.lanes,
            input,
            formats: self.program.inputs.chunks(INTS).map(vector).collect(),
            output,
            value_lines,
        };
        Steps { frame, steps: self.steps, lines: value_lines + self.work.div_ceil(BYTES) }
    }
}
