use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_codegen::fixed::{Builder, Format, Port, Rounding, Value};
use trigsmith_codegen::plan::{Engine, Level, MissingInput, Saturation};

use super::programs::ports;

fn engine(ports: Vec<Port>) -> Engine {
    Engine::new(&Builder::new(ports).finish_whole(Value::INPUTS).unwrap())
}

fn random_format(rng: &mut ChaCha8Rng) -> Format {
    use Rounding::*;
    let roundings =
        [HalfEven, HalfUp, HalfAwayFromZero, HalfTowardZero, Floor, Ceil, TowardZero, AwayFromZero];
    let step = [0.25, 1024.0, 2f64.powi(-40), 0.1, 3.0][rng.random_range(0..5)];
    let mut format = Format {
        single_precision: rng.random(),
        bits: [0, 1, 3, 12, 32, 50, 51, 52][rng.random_range(0..8)],
        signed: rng.random(),
        step,
        offset: [0.0, -6.0 * step, 0.3, 1e12 * step][rng.random_range(0..4)],
        missing: None,
        rounding: roundings[rng.random_range(0..8)],
    };
    let [low, high] = format.codes();
    let reserved = [low, high, rng.random_range(low..=high)][rng.random_range(0..3)];
    format.missing = (format.bits > 0 && rng.random()).then_some(reserved);
    format
}

fn awkward_values(format: &Format) -> Vec<f64> {
    let [low, high] = format.codes();
    let codes = [
        low - 1,
        low,
        low + 1,
        -2,
        -1,
        0,
        1,
        2,
        format.missing.unwrap_or(3),
        high - 1,
        high,
        high + 1,
    ];
    let marks = codes
        .into_iter()
        .flat_map(|code| [-0.5, 0.0, 0.3].map(|part| format.value(code) + part * format.step));
    let marks =
        marks.chain([0.0, f64::MIN, f64::MAX]).flat_map(|x| [x.next_down(), x, x.next_up()]);
    marks.chain(format.missing.map(|_| f64::NAN)).collect()
}

#[test]
fn codes_and_saturation_are_those_that_the_format_defines() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    for format in (0..3000).map(|_| random_format(rng)) {
        let values = awkward_values(&format);
        let expected: Vec<i64> = values.iter().map(|&x| format.encode(x).unwrap()).collect();
        let mut engine = engine(vec![Port { name: "x".into(), format }]);
        for level in Level::ALL {
            engine = engine.limited_to(level);
            let mut codes = vec![0; values.len()];
            engine.encode(&values, &mut codes).unwrap();
            assert_eq!(codes, expected, "{format:?} on {level:?}");
        }
        let saturated = values.iter().filter(|&&x| format.saturates(x)).count() as u64;
        let expected = Saturation { rows: saturated, inputs: vec![saturated] };
        assert_eq!(engine.saturation(&values), expected, "{format:?}");
    }
}

#[test]
fn the_first_missing_value_without_a_code_is_named() {
    let mut ports = ports(3, 8);
    ports[0].format.missing = Some(-128);
    let mut rows = vec![1f32; 3 * 500];
    (rows[3], rows[3 * 400 + 2], rows[3 * 450 + 1]) = (f32::NAN, f32::NAN, f32::NAN);
    let refusal = engine(ports).encode(&rows, &mut vec![0; rows.len()]);
    assert_eq!(refusal, Err(MissingInput { row: 400, input: 2 }));
}

#[test]
fn an_event_that_saturates_twice_is_one_row() {
    let mut counts = Saturation::default();
    counts += engine(ports(2, 4)).saturation(&[9f32, -9.0, 0.0, 1.0, 0.0, 2.0]);
    assert_eq!(counts, Saturation { rows: 2, inputs: vec![1, 2] });
}
