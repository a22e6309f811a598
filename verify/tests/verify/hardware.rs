//! Generated C++, Verilog and VHDL in real compilers, simulators and linters.

use std::path::Path;

use tempfile::TempDir;
use trigsmith_codegen::emit::{self, Design, Vector, names};
use trigsmith_codegen::fixed::{Program, random};
use trigsmith_codegen::netlist::{Hardware, Multipliers, Options};
use trigsmith_verify::{Check, Failure, Job, Outcome, Target, tools};

const RTL: [Target; 2] = [Target::Verilog, Target::Vhdl];

/// The hardware's part of a compiled folder.
struct Folder {
    dir: TempDir,
    name: String,
    program: Program,
    latency: Option<u32>,
    primitives: bool,
}

impl Folder {
    fn new(name: &str, program: Program, options: &Options) -> Self {
        let events = program.edge_cases().take(4);
        let vectors: Vec<_> = events.map(|codes| Vector::new(&program, &codes)).collect();
        let hash = format!("{:016x}", program.to_text().len());
        let design = Design { vectors: &vectors, ..Design::new(name, &program, &hash) };
        let hardware = Hardware::new(&program, options).unwrap();
        let mut files = emit::hls::files(&design, &hardware);
        if let Some(pipeline) = &hardware.pipeline {
            files.extend(emit::verilog::files(&design, &hardware, pipeline));
            files.extend(emit::vhdl::files(&design, &hardware, pipeline));
        }
        let dir = TempDir::new().unwrap();
        for file in files {
            let path = dir.path().join(file.path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, file.bytes).unwrap();
        }
        let latency = hardware.pipeline.map(|pipeline| pipeline.schedule.latency);
        Folder { dir, name: name.into(), program, latency, primitives: options.primitives }
    }

    fn verify(&self, target: Target) -> Result<Outcome, Failure> {
        let Folder { dir, name, program, latency, primitives } = self;
        let job = Job {
            dir: dir.path(),
            name,
            program,
            latency_cycles: *latency,
            primitives: *primitives,
        };
        let events: Vec<_> = program.edge_cases().take(120).collect();
        let expected: Vec<_> = events.iter().flat_map(|event| program.interpret(event)).collect();
        let mut check = Check::build(target, &job)?;
        check.feed(&events.concat(), &expected)?;
        Ok(check.outcome())
    }

    fn assert_matches(&self, target: Target, case: &str) {
        let outcome = self.verify(target).unwrap_or_else(|e| panic!("{case}, {target:?}: {e}"));
        assert_eq!(outcome.failure, None, "{case}, {target:?}");
        assert!(outcome.events > 0);
    }

    /// Runs a tool in the folder, and requires that it says nothing.
    fn assert_silent(&self, tool: &str, arguments: &str) {
        let mut command = tools::command(&[tool], "run cargo xtask setup").unwrap();
        let arguments = arguments.replace("NAME", &self.name);
        let output = command.current_dir(&self.dir).args(arguments.split(' ')).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && said.is_empty(), "{tool} {arguments}:\n{said}");
    }

    fn assert_no_warnings(&self) {
        self.assert_silent("verilator", "--lint-only -Wall verilog/NAME.v");
        for standard in ["93", "08"] {
            let warnings = "-Wunused -Whide -Wbinding -Wothers -Wpure";
            self.assert_silent("ghdl", &format!("-a --std={standard} {warnings} vhdl/NAME.vhd"));
        }
    }

    /// Changes the last digit before the first `marker` in a file.
    fn flip_digit_before(&self, file: &str, marker: &str) {
        let path = self.dir.path().join(file);
        let text = std::fs::read_to_string(&path).unwrap();
        let mut bytes = text.clone().into_bytes();
        bytes[text.find(marker).unwrap() - 1] ^= 1;
        std::fs::write(path, bytes).unwrap();
    }
}

/// A mix of options, so that a run of seeds covers them all.
fn options(seed: u64) -> Options {
    let multipliers = if seed % 2 == 1 { Multipliers::Dsp } else { Multipliers::Lut };
    Options {
        stages: [None, Some(0), Some(5)][seed as usize % 3],
        multipliers,
        part: [None, Some("LFE5U-85F"), None, Some("10AX115"), Some("xcvc1902")][seed as usize % 5]
            .map(String::from),
        ..Options::default()
    }
}

#[test]
fn random_programs_keep_their_bits_in_rtl_without_warnings() {
    let graphs = (0..26).map(|seed| (seed, random::graph(seed)));
    for (seed, program) in graphs.chain((0..6).map(|seed| (seed, random::forest(seed)))) {
        let folder = Folder::new("core0", program, &options(seed));
        RTL.into_iter().for_each(|target| folder.assert_matches(target, &format!("seed {seed}")));
        folder.assert_no_warnings();
    }
}

#[test]
fn random_programs_keep_their_bits_as_primitives() {
    let graphs = (0..9).map(|seed| (seed, random::graph(3 * seed)));
    for (seed, program) in graphs.chain([(0, random::forest(0))]) {
        let folder = Folder::new(
            "core0",
            program,
            &Options { primitives: true, part: None, ..options(seed) },
        );
        RTL.into_iter().for_each(|target| folder.assert_matches(target, &format!("seed {seed}")));
    }
}

#[test]
fn a_wrong_truth_table_is_found() {
    let folder =
        Folder::new("m", random::forest(2), &Options { primitives: true, ..Options::default() });
    for (file, target) in [("verilog/m.v", Target::Verilog), ("vhdl/m.vhd", Target::Vhdl)] {
        let path = folder.dir.path().join(file);
        let text = std::fs::read_to_string(&path).unwrap();
        std::fs::write(path, text.replace("ff", "f0").replace("66", "69")).unwrap();
        assert!(!folder.verify(target).is_ok_and(|outcome| outcome.failure.is_none()));
    }
}

#[test]
fn random_programs_keep_their_bits_in_hls() {
    let programs = (0..7).map(|seed| random::graph(2 * seed)).chain([random::forest(1)]);
    for (index, program) in programs.enumerate() {
        let reuse = (index % 2 == 1).then_some(3);
        let folder = Folder::new("core0", program, &Options { reuse, ..Options::default() });
        folder.assert_matches(Target::Hls, &format!("program {index}"));
        folder
            .assert_silent("c++", "-std=c++11 -Wall -Wextra -pedantic -fsyntax-only hls/NAME.cpp");
    }
}

#[test]
fn a_design_may_have_the_name_of_anything_inside_it() {
    let inner =
        "in0 TABLE0 valid_r1 stage0 rtl core EVENTS Bits bits vectors lut line given natural";
    for name in inner.split(' ').filter(|name| names::check(name).is_ok()) {
        let folder = Folder::new(name, random::forest(2), &Options::default());
        RTL.into_iter().for_each(|target| folder.assert_matches(target, name));
        folder.assert_no_warnings();
        folder.assert_silent("c++", "-fsyntax-only hls/NAME.cpp hls/NAME_tb.cpp");
    }
}

#[test]
fn a_flipped_stored_bit_fails_its_test_bench() {
    let folder = Folder::new("m", random::forest(2), &Options::default());
    folder.flip_digit_before("hls/m_tb.cpp", "}},\n");
    folder.flip_digit_before("verilog/m_tb.v", ";\n        inputs[1]");
    folder.flip_digit_before("vhdl/m_tb.vhd", "\"),\n");
    for target in [Target::Hls, Target::Verilog, Target::Vhdl] {
        let failure = folder.verify(target).unwrap_err().to_string();
        assert!(failure.contains("the stored test bench did not pass"), "{failure}");
    }
}

#[test]
fn a_wrong_latency_is_found() {
    let mut folder = Folder::new("m", random::forest(2), &options(2));
    for latency in [4, 6] {
        folder.latency = Some(latency);
        for target in RTL {
            assert!(folder.verify(target).unwrap_err().to_string().contains("out_valid must be"));
        }
    }
}

#[test]
fn two_versions_of_one_model_link_and_keep_their_own_answers() {
    let versions = [2, 3].map(|seed| Folder::new("m", random::forest(seed), &Options::default()));
    let hls = |version: usize| versions[version].dir.path().join("hls");
    let compile = |folder: &Path, arguments: &[&str]| {
        let mut compiler = tools::command(&["c++"], "install a C++ compiler").unwrap();
        tools::run(compiler.current_dir(folder).args(arguments)).unwrap();
    };
    compile(&hls(1), &["-c", "m.cpp"]);
    let other = hls(1).join("m.o");
    compile(&hls(0), &[other.to_str().unwrap(), "m.cpp", "m_tb.cpp", "-o", "both"]);
    tools::run(&mut std::process::Command::new(hls(0).join("both"))).unwrap();
}
