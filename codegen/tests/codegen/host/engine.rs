use trigsmith_codegen::fixed::{Builder, Program, Value, random};
use trigsmith_codegen::plan::{Engine, Level};

use super::programs::{self, answers, events};

/// Checks one event at a time and batches of several lengths, on every instruction set here.
fn check(name: &str, program: &Program) {
    let codes = events(program, 100);
    let expected = answers(program, &codes);
    let (inputs, outputs) = (program.inputs.len(), program.outputs.len());
    let mut engine = Engine::new(program);
    for level in Level::ALL {
        engine = engine.limited_to(level);
        for batch in [1, 60, 1000] {
            let mut found = vec![0; expected.len()];
            for (codes, found) in
                codes.chunks(batch * inputs).zip(found.chunks_mut(batch * outputs))
            {
                engine.predict(codes, found);
            }
            assert!(found == expected, "{name} differs on {level:?} in batches of {batch}");
        }
    }
}

/// Its output is always shown, as the other tests fall back to a lower level without a word.
#[test]
fn instruction_sets_are_found_and_those_not_tested_are_named() {
    let expected = cfg_select! {
        target_arch = "x86_64" => [true, is_x86_feature_detected!("avx2"), is_x86_feature_detected!("avx512vbmi")],
        _ => [true, false, false],
    };
    assert_eq!(Level::ALL.map(Level::is_present), expected);
    for level in Level::ALL {
        match level.is_present() {
            true => println!("The {level:?} kernels are tested."),
            false => {
                println!("The {level:?} kernels are NOT TESTED: this processor cannot run them.")
            }
        }
    }
}

#[test]
fn random_programs_give_the_interpreters_bits() {
    for seed in 0..400 {
        check(&format!("forest {seed}"), &random::forest(seed));
        check(&format!("graph {seed}"), &random::graph(seed));
    }
}

#[test]
fn large_forests_give_the_interpreters_bits() {
    (0..24).for_each(|seed| check(&format!("forest {seed}"), &programs::forest(seed)));
}

#[test]
fn large_networks_give_the_interpreters_bits() {
    (0..30).for_each(|seed| check(&format!("network {seed}"), &programs::network(seed)));
}

#[test]
fn a_code_far_outside_its_format_is_never_taken_for_the_reserved_one() {
    for reserved in [i32::MIN, -1, i32::MAX] {
        let mut ports = programs::ports(1, 32);
        ports[0].format.missing = Some(reserved.into());
        let program = Builder::new(ports).finish_whole(Value::INPUTS).unwrap();
        let codes = [i64::MIN, -1 << 40, (1 << 32) - 1, i64::MAX, reserved.into()];
        let mut found = [0; 5];
        Engine::new(&program).predict(&codes, &mut found);
        assert_eq!(found.to_vec(), answers(&program, &codes));
    }
}
