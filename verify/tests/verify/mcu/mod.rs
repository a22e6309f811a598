//! Seeded random programs on the emulated cores. Many go into one piece of firmware, for speed.

mod programs;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use tempfile::TempDir;
use trigsmith_codegen::fixed::Primitive;
use trigsmith_codegen::fixed::{Program, random};
use trigsmith_codegen::mcu::{self, Core, Optimize, Routine};
use trigsmith_verify::mcu::{Board, Firmware, Run};

const WORD: Primitive = Primitive { bits: 64, signed: true };
const EVENTS_EACH: usize = 120;

/// Firmware whose first input picks a routine, and whose others are that routine's inputs as bytes.
struct Bundle {
    firmware: Firmware,
    words: [usize; 2],
    scratch: TempDir,
}

impl Bundle {
    fn new(core: Core, routines: &[Routine], programs: &[Program]) -> Self {
        let (scratch, mut source) = (TempDir::new().unwrap(), String::new());
        let bytes = |ports: &[_]| ports.len() * Primitive::holding(ports).bits as usize / 8;
        let inputs = 1 + programs.iter().map(|p| bytes(&p.inputs).div_ceil(8)).max().unwrap();
        let outputs = programs.iter().map(|p| bytes(&p.outputs).div_ceil(8)).max().unwrap();
        let names: Vec<_> = (0..routines.len()).map(|index| format!("run{index}")).collect();
        let (count, list) = (names.len(), names.join(", "));
        let _ = write!(
            source,
            "pub type Input = i64; pub const INPUTS: usize = {inputs};
            pub type Output = i64; pub const OUTPUTS: usize = {outputs};
            static RUNS: [unsafe extern \"C\" fn(*const i64, *mut i64); {count}] = [{list}];
            pub fn predict(codes: &[i64; INPUTS]) -> [i64; OUTPUTS] {{
                let mut scores = [0; OUTPUTS];
                unsafe {{ RUNS.get_unchecked(codes[0] as usize)(&raw const codes[1], scores.as_mut_ptr()) }};
                scores
            }}"
        );
        for (name, Routine { text, .. }) in names.iter().zip(routines) {
            let _ = write!(
                source,
                "#[unsafe(naked)] unsafe extern \"C\" fn {name}(_: *const i64, _: *mut i64) {{
                    core::arch::naked_asm!({text:?}, options(raw))
                }}"
            );
        }
        let folder = scratch.path().join("crate");
        fs::create_dir_all(folder.join("src")).unwrap();
        fs::write(folder.join("src/lib.rs"), "#![no_std] mod mcu; pub use mcu::*;").unwrap();
        fs::write(folder.join("src/mcu.rs"), source).unwrap();
        fs::write(folder.join("build.rs"), "fn main() {}").unwrap();
        let firmware =
            Firmware::build(&folder, core, scratch.path()).unwrap_or_else(|e| panic!("{e}"));
        Bundle { firmware, words: [inputs, outputs], scratch }
    }

    fn run(&self, programs: &[Program], events: &[(usize, Vec<i64>)]) -> Run {
        let mut words = vec![];
        for (index, codes) in events {
            let width = Primitive::holding(&programs[*index].inputs).bits as usize / 8;
            let mut bytes: Vec<u8> =
                codes.iter().flat_map(|c| c.to_le_bytes()[..width].to_vec()).collect();
            bytes.resize(8 * (self.words[0] - 1), 0);
            words.push(*index as i64);
            words.extend(bytes.as_chunks().0.iter().copied().map(i64::from_le_bytes));
        }
        self.firmware.run(&words, (WORD, self.words[0]), (WORD, self.words[1])).unwrap()
    }
}

/// Edge cases of each program, with codes as far out of their formats as its input type allows.
fn events(programs: &[Program], each: usize) -> Vec<(usize, Vec<i64>)> {
    let of_program = |(index, program): (usize, &Program)| {
        let range = Primitive::holding(&program.inputs).range();
        let all: Vec<_> = program.edge_cases().collect();
        let stride = all.len().div_ceil(each);
        let ends = [range.low, range.high].map(|end| vec![end; program.inputs.len()]);
        let carried =
            move |event: Vec<i64>| event.iter().map(|&x| x.clamp(range.low, range.high)).collect();
        all.into_iter().step_by(stride).chain(ends).map(move |event| (index, carried(event)))
    };
    programs.iter().enumerate().flat_map(of_program).collect()
}

fn routines(programs: &[Program], core: Core, optimize: Optimize) -> Vec<Routine> {
    programs.iter().map(|program| mcu::routine(program, core, optimize).unwrap()).collect()
}

/// Checks the bits, and that every event takes just the instructions that the compiler counted.
fn check(programs: &[Program], each: usize) {
    let events = events(programs, each);
    let expected: Vec<_> = events.iter().map(|(i, event)| programs[*i].interpret(event)).collect();
    for (core, optimize) in
        Core::ALL.into_iter().flat_map(|c| [(c, Optimize::Speed), (c, Optimize::Size)])
    {
        let routines = routines(programs, core, optimize);
        let bundle = Bundle::new(core, &routines, programs);
        let run = bundle.run(programs, &events);
        let (mut overhead, answers) = (None, run.outputs.chunks(bundle.words[1]));
        for (row, ((index, event), answer)) in events.iter().zip(answers).enumerate() {
            let place = format!("program {index} on {core:?} for {optimize:?}, event {event:?}");
            let width = Primitive::holding(&programs[*index].outputs).bits as usize / 8;
            let found: Vec<u8> = answer.iter().flat_map(|word| word.to_le_bytes()).collect();
            let wanted: Vec<u8> =
                expected[row].iter().flat_map(|c| c.to_le_bytes()[..width].to_vec()).collect();
            assert_eq!(found[..wanted.len()], wanted, "{place}");
            assert!(found[wanted.len()..].iter().all(|&byte| byte == 0), "{place} wrote too much");
            let beyond = run.instructions[row] as i64 - routines[*index].instructions as i64;
            assert_eq!(beyond, *overhead.get_or_insert(beyond), "instructions of {place}");
        }
    }
}

#[test]
fn small_graphs_give_the_same_bits_in_the_same_instructions() {
    check(&Vec::from_iter((0..260).map(random::graph)), EVENTS_EACH / 2);
}

#[test]
fn small_forests_give_the_same_bits_in_the_same_instructions() {
    check(&Vec::from_iter((0..120).map(random::forest)), EVENTS_EACH);
}

#[test]
fn large_forests_give_the_same_bits_in_the_same_instructions() {
    check(&Vec::from_iter((0..20).map(programs::forest)), 4 * EVENTS_EACH);
}

#[test]
fn large_networks_give_the_same_bits_in_the_same_instructions() {
    let networks = (0..20).map(programs::network).chain((0..12).map(programs::convolutions));
    check(&Vec::from_iter(networks), 12);
}

#[test]
fn a_dead_neuron_with_a_huge_bias_does_not_widen_its_layer() {
    let programs = [3 << 28, 3 << 40].map(programs::dead_neuron);
    check(&programs, 12);
    let routines = routines(&programs, Core::CortexM4, Optimize::Speed);
    assert_eq!(routines[0].instructions, routines[1].instructions);
}

/// The address of each instruction that an event runs outside the harness, by single-stepping.
fn single_step(
    bundle: &mut Bundle,
    core: Core,
    programs: &[Program],
    event: &(usize, Vec<i64>),
) -> (Run, Vec<String>) {
    let (board, log) = (Board::of(core), bundle.scratch.path().join("trace"));
    let help = board.emulator(Path::new("none")).unwrap().arg("-help").output().unwrap().stdout;
    let has_flag = String::from_utf8(help).unwrap().contains("-singlestep");
    let stepping = if has_flag { "-singlestep" } else { "-accel tcg,one-insn-per-tb=on" };
    let options =
        format!("{stepping} -d exec,nochain -dfilter {:#x}+0x3ff000 -D", board.flash + 0x1000);
    bundle.firmware.options = options.split(' ').map(String::from).collect();
    bundle.firmware.options.push(log.display().to_string());
    let run = bundle.run(programs, std::slice::from_ref(event));
    let address = |line: &str| line.split('/').nth(1).unwrap().to_owned();
    let trace = fs::read_to_string(log).unwrap();
    // The emulator logs an instruction twice if it had to stop before running it.
    let mut addresses: Vec<_> =
        trace.lines().filter(|l| l.starts_with("Trace")).map(address).collect();
    addresses.dedup();
    (run, addresses)
}

#[test]
fn the_counter_agrees_with_single_stepping_and_size_has_no_branch_on_data() {
    let programs = [programs::forest(1)];
    let events = events(&programs, 2);
    for (core, optimize) in
        Core::ALL.into_iter().flat_map(|c| [(c, Optimize::Speed), (c, Optimize::Size)])
    {
        let mut bundle = Bundle::new(core, &routines(&programs, core, optimize), &programs);
        let mut paths = BTreeSet::new();
        for event in &events[1..] {
            let (run, addresses) = single_step(&mut bundle, core, &programs, event);
            // An empty call, which is subtracted, is one instruction.
            assert_eq!(run.instructions, [addresses.len() as u64 - 1], "{core:?} for {optimize:?}");
            paths.insert(addresses);
        }
        assert_eq!(paths.len() == 1, optimize == Optimize::Size, "{core:?} for {optimize:?}");
    }
}
