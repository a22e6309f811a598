//! A layer whose sums need 64 bits. They are kept in memory, so that three pointers have registers.

use super::Layer;
use crate::mcu::asm::{Asm, Num, P, Place, Type};
use crate::mcu::window;

const BIAS: Type = Type { bytes: 8, signed: true };

pub fn emit(asm: &mut Asm, layer: &Layer) {
    let row = |(filter, &bias): (usize, &i64)| {
        let weights = layer.filter(filter).iter().map(|&weight| weight.into());
        [BIAS.pack([bias]), Type::WORD.pack(weights)].concat()
    };
    let table: Vec<u8> = layer.bias.iter().enumerate().flat_map(row).collect();
    let table_bytes = table.len() as isize;
    let (x, sum) = (layer.input.buffer.point(asm, P[0]), layer.output.point(asm, P[1]));
    let (weights, element) = (P[2], x.kind.bytes as isize);
    asm.point_at_table(weights, table);
    window::slide(asm, layer.window, layer.input.buffer, &P, |asm| {
        asm.repeat(layer.bias.len(), &P, |asm| {
            asm.load_number(Num::A, Place::new(weights, BIAS));
            asm.store_number(Num::A, sum);
            asm.advance(weights, BIAS.bytes as isize);
            for run in layer.runs() {
                asm.advance(x.base, run.offset as isize * element);
                asm.repeat(run.len, &P, |asm| {
                    asm.load_number(Num::A, x);
                    asm.load_number(Num::B, Place::new(weights, Type::WORD));
                    asm.multiply(Num::A, Num::B);
                    asm.load_number(Num::B, sum);
                    asm.add(Num::A, Num::B);
                    asm.store_number(Num::A, sum);
                    asm.advance(x.base, element);
                    asm.advance(weights, 4);
                });
                asm.advance(x.base, -((run.offset + run.len) as isize) * element);
            }
            asm.advance(sum.base, sum.kind.bytes as isize);
        });
        asm.advance(weights, -table_bytes);
    });
}
