//! Adds whole words two at a time: the earliest first, and among those the smallest.

use std::collections::BTreeMap;

use super::Row;
use crate::netlist::bit::{self, Bit};
use crate::netlist::build::{ADDER_TICKS, Addend, Builder};

/// The lowest `width` bits of a sum.
pub(super) fn add(
    builder: &mut Builder,
    mut rows: Vec<Row>,
    constant: i64,
    width: u32,
) -> Vec<Bit> {
    if let constant @ 1.. = constant as u64 & bit::mask(width) {
        let shift = constant.trailing_zeros();
        let value = constant >> shift;
        let bits = bit::constant(value as i64, bit::width_of(value));
        rows.push(Row { bits, shift, bounds: [value; 2] });
    }
    rows.retain(|row| row.shift < width && row.bounds[1] > 0);
    let order = |builder: &Builder, row: &Row, tie: usize| {
        (builder.ticks(&row.bits) / ADDER_TICKS, row.highest(), tie)
    };
    let keyed = rows.into_iter().enumerate().map(|(tie, row)| (order(builder, &row, tie), row));
    let mut waiting: BTreeMap<_, Row> = keyed.collect();
    while let Some(((.., tie), first)) = waiting.pop_first() {
        let Some((_, second)) = waiting.pop_first() else { return first.columns(0, width) };
        let sum = add_two(builder, &first, &second, width);
        waiting.insert(order(builder, &sum, tie), sum);
    }
    vec![Bit::ZERO; width as usize]
}

fn add_two(builder: &mut Builder, a: &Row, b: &Row, width: u32) -> Row {
    let (low, high) = if a.shift <= b.shift { (a, b) } else { (b, a) };
    let highest = a.highest().saturating_add(b.highest());
    let top = bit::width_of(highest).min(width);
    let mut bits = low.columns(low.shift, high.shift);
    let mut operands = [low, high].map(|row| row.columns(high.shift, top));
    if operands[0].iter().all(|&bit| bit == Bit::ZERO) {
        bits.append(&mut operands[1]);
    } else {
        operands.sort_by_key(|operand| inverters(operand));
        let [left, right] = operands;
        bits.extend(builder.add(vec![Addend::Bits(left)], vec![Addend::Bits(right)], Bit::ZERO));
    }
    let mut sum = Row::new(bits, low.shift);
    if highest < bit::mask(width) {
        sum.bounds[1] = highest >> low.shift;
    }
    sum
}

/// The inverters that an operand needs if it feeds a carry chain directly.
fn inverters(bits: &[Bit]) -> usize {
    let inverted = bits.iter().filter(|bit| bit.is_inverted()).count();
    inverted.min(bits.iter().filter(|bit| bit.is_wire()).count() - inverted)
}
