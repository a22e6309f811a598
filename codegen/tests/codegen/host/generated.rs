use std::fs;
use std::path::Path;
use std::process::Command;

use trigsmith_codegen::emit::rust;
use trigsmith_codegen::emit::{Design, File};
use trigsmith_codegen::fixed::{Builder, Op, Primitive, Program, Value, random};
use trigsmith_codegen::mcu::Optimize;

use super::programs::{self, answers, events};

/// Runs each included model on its file of events, from several threads with small stacks.
const HARNESS: &str = r#"
fn numbers(path: &str) -> Vec<i64> {
    std::fs::read(path).unwrap().as_chunks().0.iter().map(|&bytes| i64::from_le_bytes(bytes)).collect()
}

macro_rules! check {
    ($model:ident) => {{
        let name = stringify!($model);
        let codes = Vec::from_iter(numbers(&format!("{name}/inputs")).into_iter().map(|code| code as $model::Input));
        let expected = Vec::from_iter(numbers(&format!("{name}/outputs")).into_iter().map(|code| code as $model::Output));
        let (events, expected) = (codes.as_chunks().0, expected.as_chunks().0);
        let check = || {
            assert!(events.iter().map($model::predict).eq(expected.iter().copied()), "{name} by event");
            let mut found = vec![[0; $model::OUTPUTS]; events.len()];
            $model::predict_batch(events, &mut found);
            assert!(found == expected, "{name} in a batch");
        };
        std::thread::scope(|scope| for _ in 0..2 {
            std::thread::Builder::new().stack_size(512 << 10).spawn_scoped(scope, check).unwrap();
        });
    }};
}
"#;

fn design<'a>(name: &'a str, program: &'a Program) -> Design<'a> {
    Design::new(name, program, "0123456789abcdef")
}

fn write(dir: &Path, files: Vec<File>) {
    for file in files {
        fs::create_dir_all(dir.join(&file.path).parent().unwrap()).unwrap();
        fs::write(dir.join(file.path), file.bytes).unwrap();
    }
}

#[track_caller]
fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Builds the programs as modules of one executable, and runs it.
fn check(programs: &[Program], flags: &[&str]) {
    let dir = tempfile::tempdir().unwrap();
    let (mut modules, mut checks) = (String::new(), String::new());
    for (index, program) in programs.iter().enumerate() {
        let (name, carrier) =
            (format!("model{index}"), Primitive::holding(&program.inputs).range());
        let codes = Vec::from_iter(
            events(program, 50).into_iter().map(|code| code.clamp(carrier.low, carrier.high)),
        );
        let bytes = |numbers: &[i64]| {
            Vec::from_iter(numbers.iter().flat_map(|number| number.to_le_bytes()))
        };
        let vectors = [
            File::new("inputs", bytes(&codes)),
            File::new("outputs", bytes(&answers(program, &codes))),
        ];
        write(
            &dir.path().join(&name),
            [rust::module(&design(&name, program), None, Optimize::Speed), vectors.into()].concat(),
        );
        modules += &format!("pub mod {name} {{ include!(\"{name}/mod.rs\"); }}\n");
        checks += &format!("check!({name});\n");
    }
    fs::write(dir.path().join("main.rs"), format!("{modules}{HARNESS}fn main() {{\n{checks}}}\n"))
        .unwrap();
    run(Command::new("rustc").args(["main.rs", "-Dwarnings"]).args(flags).current_dir(&dir));
    run(Command::new(dir.path().join("main")).current_dir(&dir));
}

/// Needs more scratch memory than a stack has, and tables too large for text.
fn large() -> Program {
    let mut builder = Builder::new(programs::ports(3, 8));
    let indices = (0..200_000).map(|index| index % 3).collect();
    let input = builder.push(Op::Gather { input: Value::INPUTS, indices }).unwrap();
    let winner = builder.push(Op::Argmax { input }).unwrap();
    builder.finish_whole(winner).unwrap()
}

#[test]
fn unoptimised_modules_give_the_interpreters_bits_on_a_small_stack() {
    let others = [programs::forest(1), programs::network(1), large()];
    check(&Vec::from_iter((0..13).map(random::graph).chain(others)), &["--edition=2021"]);
}

#[test]
fn optimised_modules_give_the_interpreters_bits() {
    check(&[programs::forest(0), programs::network(0)], &["--edition=2024", "-O"]);
}

#[test]
fn a_crate_with_odd_names_passes_clippy() {
    let mut graph = random::graph(0).into_graph();
    graph.inputs[0].name = "\"*/ \u{202e}\n[x]`".into();
    let (program, dir) = (Program::new(graph).unwrap(), tempfile::tempdir().unwrap());
    write(dir.path(), rust::files(&design("Odd", &program), Optimize::Speed));
    let clippy =
        ["clippy", "--offline", "--target-dir=target", "--", "-Dwarnings", "-Dmissing_docs"];
    run(Command::new("cargo").args(clippy).current_dir(dir.path().join("rust")));
}

#[test]
fn predict_has_no_floats_and_calls_nothing_that_can_panic() {
    let dir = tempfile::tempdir().unwrap();
    let mut user = String::from("#![no_std]\n");
    let programs = [programs::forest(1), programs::network(1), random::graph(7), random::graph(9)];
    for (index, program) in programs.iter().enumerate() {
        write(
            &dir.path().join(format!("m{index}")),
            rust::module(&design("model", program), None, Optimize::Speed),
        );
        user += &format!(
            "mod m{index} {{ include!(\"m{index}/mod.rs\");
                #[used] static ONE: fn(&[Input; INPUTS]) -> [Output; OUTPUTS] = predict;
                #[used] static MANY: fn(&[[Input; INPUTS]], &mut [[Output; OUTPUTS]]) = predict_batch; }}"
        );
    }
    fs::write(dir.path().join("user.rs"), user).unwrap();
    let flags = "user.rs --edition=2024 --crate-type=lib -O -Cpanic=abort --emit=llvm-ir";
    run(Command::new("rustc").args(flags.split(' ')).current_dir(&dir));
    let code = fs::read_to_string(dir.path().join("user.ll")).unwrap();
    assert!(code.contains("predict_batch"));
    for line in code.lines() {
        let is_harmless = line.contains("@llvm.") || line.contains("@rust_eh_personality");
        assert!(!line.starts_with("declare") || is_harmless, "it calls {line}");
        assert!(
            !["fadd", "fmul", "fcmp", "tofp"].iter().any(|op| line.contains(&format!("{op} "))),
            "{line}"
        );
    }
}
