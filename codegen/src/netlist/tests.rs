//! Netlists against the interpreter, and what they must cost.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_cost::Fabric;

use super::lower::{Products, Style, lower};
use super::sum::Adders;
use super::{Estimate, Hardware, Multipliers, Options, check_size};
use crate::fixed::{
    Builder, Forest, Format, Growth, Op, Port, Program, Range, Rescale, Table, Test, Tree, Value,
    random,
};

/// `count` signed inputs, and a source of seeded numbers.
fn start(count: usize, bits: u32) -> (Builder, ChaCha8Rng) {
    let format = Format { bits, ..Format::covering(-1, 0, 1.0, 0.0) };
    let inputs = (0..count).map(|index| Port { name: format!("x{index}"), format });
    (Builder::new(inputs.collect()), ChaCha8Rng::seed_from_u64(count as u64))
}

fn finish(builder: Builder, value: Value) -> Program {
    let format = |range: &Range| Format::covering(range.low, range.high, 1.0, 0.0);
    let formats = builder.ranges(value).iter().map(format).collect();
    builder.finish(value, formats).unwrap()
}

/// Trees on 40 inputs of `bits` bits. Their right branches are `depths[0]` deep, and each left
/// branch is at most `depths[1]` deep.
fn forest(count: usize, depths: [u32; 2], bits: u32, leaf_bits: u32) -> Program {
    let (mut builder, mut rng) = start(40, bits);
    let mut describe = |depth: u32| match depth {
        0 => Ok::<_, ()>(Growth::Leaf(vec![rng.random_range(0..1 << leaf_bits)])),
        _ => Ok(Growth::Split {
            feature: rng.random_range(0..40),
            test: Test::AtMost(rng.random_range(-1 << (bits - 2)..1 << (bits - 2))),
            missing_left: false,
            left: depths[1].min(depth - 1),
            right: depth - 1,
        }),
    };
    let trees = (0..count).map(|_| Tree::grow(0, 1, depths[0], &mut describe).unwrap()).collect();
    let (missing, forest) = (vec![None; 40], Forest { base: vec![-5], trees });
    let sum = builder.push(Op::Forest { input: Value::INPUTS, missing, forest }).unwrap();
    finish(builder, sum)
}

/// Dense layers with ReLUs, whose inputs, weights and activations have `bits` bits.
fn network(sizes: &[usize], bits: u32) -> Program {
    let ((mut builder, mut rng), mut input) = (start(sizes[0], bits), Value::INPUTS);
    for pair in sizes.windows(2) {
        let mut weight = |_| rng.random_range(-1 << (bits - 1)..1 << (bits - 1));
        let weights = (0..pair[0] * pair[1]).map(&mut weight).collect();
        let bias = (0..pair[1]).map(|index| 9 * i64::from(weight(index))).collect();
        input = builder.push(Op::Matrix { input, weights, bias }).unwrap();
        let rescales = vec![Rescale { shift: bits, ..Rescale::clamp(0, (1 << bits) - 1) }];
        input = builder.push(Op::Requantise { input, rescales }).unwrap();
    }
    finish(builder, input)
}

fn pipeline(program: &Program, options: Options) -> super::Pipeline {
    Hardware::new(program, &options).unwrap().pipeline.unwrap()
}

fn mapped() -> Options {
    Options { primitives: true, ..Options::default() }
}

fn estimate(program: &Program, options: Options) -> Estimate {
    pipeline(program, options).estimate
}

/// Every style of netlist gives the interpreter's bits, on every fabric, mapped and not.
fn assert_exact(program: &Program, events: usize, case: impl std::fmt::Debug) {
    let events: Vec<_> = program.edge_cases().take(events).map(|e| program.admit(&e)).collect();
    let expected: Vec<_> = events.iter().map(|event| program.interpret(event)).collect();
    let styles = [
        (&Fabric::ULTRASCALE_PLUS, Adders::Counters, Products::Shifts),
        (&Fabric::ULTRASCALE_PLUS, Adders::Words, Products::Reused),
        (&Fabric::SERIES_7, Adders::Words, Products::Shifts),
        (&Fabric::VERSAL, Adders::Counters, Products::Shifts),
        (&Fabric::ALM, Adders::Counters, Products::Dsps),
        (&Fabric::LUT4, Adders::Counters, Products::Shifts),
    ];
    let portable = styles.map(|(fabric, adders, products)| {
        lower(program, Style { fabric, adders, products }).pruned()
    });
    let as_primitives = [Multipliers::Lut, Multipliers::Dsp]
        .map(|multipliers| pipeline(program, Options { multipliers, ..mapped() }).mapped.unwrap());
    for (style, netlist) in portable.iter().chain(&as_primitives).enumerate() {
        for (event, expected) in events.iter().zip(&expected) {
            assert_eq!(
                &netlist.evaluate(program, event),
                expected,
                "{case:?}, style {style}, {event:?}"
            );
        }
    }
}

#[test]
fn random_programs_keep_their_bits() {
    (0..40).for_each(|seed| assert_exact(&random::forest(seed), 200, seed));
    (0..78).for_each(|seed| assert_exact(&random::graph(seed), 100, seed));
}

#[test]
fn trees_of_every_shape_keep_their_bits() {
    let shapes =
        [(30, [1, 1]), (20, [2, 2]), (12, [4, 4]), (3, [6, 6]), (1, [8, 8]), (2, [150, 0])];
    for (count, depths) in shapes {
        for (bits, leaf_bits) in [(3, 2), (13, 9)] {
            assert_exact(&forest(count, depths, bits, leaf_bits), 2000, (depths, bits));
        }
    }
}

#[test]
fn networks_keep_their_bits() {
    [2, 5, 9].into_iter().for_each(|bits| assert_exact(&network(&[20, 9, 3], bits), 300, bits));
}

#[test]
fn a_long_sum_takes_fewer_luts_than_it_has_bits() {
    let (mut builder, _) = start(100, 4);
    let sum = Op::Matrix { input: Value::INPUTS, weights: vec![1; 100], bias: vec![0] };
    let sum = builder.push(sum).unwrap();
    let program = finish(builder, sum);
    assert!(estimate(&program, Options::default()).luts < 400 * 7 / 10);
    assert!(estimate(&program, mapped()).sites < 400 * 56 / 100);
}

#[test]
fn functions_of_the_same_five_bits_share_sites() {
    let (mut builder, mut rng) = start(1, 5);
    let values = (0..32).map(|_| rng.random_range(0..256)).collect();
    let table = Op::Table { input: Value::INPUTS, tables: vec![Table { first: -16, values }] };
    let entry = builder.push(table).unwrap();
    assert_eq!(estimate(&finish(builder, entry), mapped()).sites, 4);
}

#[test]
fn a_smooth_table_is_cut_into_smaller_ones() {
    let program = |order: fn(i64) -> i64| {
        let (mut builder, _) = start(1, 10);
        let values = (0..1024).map(|at| order(at).pow(2) / 700).collect();
        let table = Op::Table { input: Value::INPUTS, tables: vec![Table { first: -512, values }] };
        let entry = builder.push(table).unwrap();
        finish(builder, entry)
    };
    let [smooth, scrambled] = [|at| at, |at| at * 389 % 1024].map(program);
    assert_exact(&smooth, 1000, "smooth");
    assert!(3 * estimate(&smooth, mapped()).sites < 2 * estimate(&scrambled, mapped()).sites);
}

#[test]
fn dsp_blocks_save_most_of_a_layers_luts_and_reach_360_mhz() {
    let (program, clock) = (network(&[16, 8], 12), Some("360MHz".parse().unwrap()));
    let [luts, blocks] = [Multipliers::Lut, Multipliers::Dsp].map(|multipliers| {
        estimate(&program, Options { multipliers, clock, ..Options::default() })
    });
    assert!(blocks.dsps > 100 && 2 * blocks.sites < luts.sites, "{blocks:?}, {luts:?}");
}

#[test]
fn a_chain_shaped_tree_grows_with_its_splits() {
    for depth in [30, 300, 1000] {
        let luts = estimate(&forest(1, [depth, 0], 6, 8), Options::default()).luts;
        assert!(luts < 4 * u64::from(depth), "{luts} LUTs at depth {depth}");
    }
}

#[test]
fn a_faster_clock_takes_more_registers_and_each_stage_fits() {
    let program = network(&[12, 6, 2], 5);
    let latencies = ["100MHz", "240MHz", "0.5GHz"].map(|clock| {
        let options = Options { clock: Some(clock.parse().unwrap()), ..Options::default() };
        let pipeline = pipeline(&program, options);
        assert!(pipeline.timing.max_clock_mhz >= pipeline.timing.clock_mhz);
        pipeline.schedule.latency
    });
    assert!(latencies.is_sorted_by(|a, b| a < b), "{latencies:?}");
}

#[test]
fn a_huge_network_is_refused_with_a_way_out_that_works() {
    let program = network(&[784, 512, 10], 8);
    let refusal = check_size(&program, &Options::default()).unwrap_err().to_string();
    assert!(refusal.contains("million LUTs") && refusal.contains("`reuse: 33`"), "{refusal}");
    let reusing =
        |reuse| check_size(&program, &Options { reuse: Some(reuse), ..Options::default() });
    assert!(reusing(33).is_ok() && reusing(32).is_err());
}
