//! Models in other people's firmware: in C, in Rust, and in the example.

use std::process::Command;

use trigsmith_codegen::mcu::Core;
use trigsmith_tests::{Desk, Run, checkout};
use trigsmith_verify::mcu::{Board, Firmware, compiler};
use trigsmith_verify::tools;

use super::pulse_desk;

const EVENT: &str = "900, 2100, 1500, 900, 520, 340, 260, 230";
const MEMORY: &str = "ENTRY(reset) stack_top = 0x20004000; SECTIONS {
    .text 0 : { KEEP(*(.vectors)) *(.text* .rodata*) } .bss 0x20000000 : { *(.bss*) } }";
const OLD: &str = "#include \"old/pulse.h\"
    int old_score(const pulse_input *codes) { pulse_output y[1]; pulse_predict(codes, y); return y[0]; }";

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let run = Run::of(command);
    assert_eq!(run.code, 0, "{command:?}\n{}{}", run.out, run.err);
    run.out
}

fn tool(name: &str) -> Command {
    tools::command(&[name], "run `cargo xtask setup`").unwrap()
}

/// Two versions of `pulse`, and `other`. Gives each one's output code for [`EVENT`].
fn three_models(desk: &Desk) -> [f64; 3] {
    desk.write(
        "event.csv",
        format!("adc0,adc1,adc2,adc3,adc4,adc5,adc6,adc7\n{}\n", EVENT.replace(' ', "")),
    );
    desk.ok("train bdt --data events.csv --label signal --trees 5 --depth 2 -o old.json");
    let scores =
        [("old", "old", "pulse"), ("new", "trees", "pulse"), ("other", "network", "other")].map(
            |(dir, model, name)| {
                let settings = "--for mcu --ports ports.toml --data events.csv --label signal";
                desk.ok(&format!("compile {model}.json {settings} --name {name} -o {dir}"));
                desk.ok(&format!("predict {dir} --data event.csv --codes")).rows()[0][8]
            },
        );
    assert!(scores[0] != scores[1] && scores[1] != scores[2]);
    scores
}

fn gcc(desk: &Desk, flags: &str) -> Command {
    desk.write("memory.ld", MEMORY);
    let mut gcc = tool("arm-none-eabi-gcc");
    let plain =
        "-std=c99 -Wall -Wextra -Werror -O1 -mthumb -ffreestanding -nostdlib -Wl,--gc-sections";
    gcc.args(plain.split(' ')).args(["-Tmemory.ld", "-o", "program.elf"]).args(flags.split(' '));
    gcc.current_dir(desk.path(""));
    gcc
}

#[test]
fn a_c_program_runs_two_models_and_two_versions_in_the_float_abi_asked_for() {
    let desk = pulse_desk();
    let [old, new, other] = three_models(&desk);
    desk.write("main.c", include_str!("main.c"));
    desk.write("old.c", OLD);
    let link = |flags| {
        let mut gcc = gcc(&desk, flags);
        gcc.args([format!("-DOLD={old}"), format!("-DNEW={new}"), format!("-DOTHER={other}")]);
        gcc.arg(format!("-DVALUES={EVENT}")).args(["main.c", "old.c"]);
        gcc.args(["old/libpulse.a", "new/libpulse.a", "other/libother.a", "-lgcc"]);
        gcc
    };
    let (hard, soft) = ("-mcpu=cortex-m4 -mfloat-abi=hard", "-mcpu=cortex-m4 -mfloat-abi=soft");
    for (core, abi, flags) in
        [(Core::CortexM0, "soft", "-mcpu=cortex-m0"), (Core::CortexM4, "hard", hard)]
    {
        for dir in ["old", "new", "other"] {
            desk.ok(&format!("c-library {dir} --on {} --float-abi {abi} -o {dir}", core.name()));
        }
        succeed(&mut link(flags));
        succeed(&mut Board::of(core).emulator(&desk.path("program.elf")).unwrap());
    }
    assert!(Run::of(&mut link(soft)).err.contains("VFP register arguments"));

    desk.write(
        "both.c",
        "#include \"old/pulse.h\"\n#include \"new/pulse.h\"\npulse_input ambiguous;\n",
    );
    assert!(Run::of(gcc(&desk, hard).args(["-c", "both.c"])).err.contains("unknown type name"));
    desk.refused("c-library new --on cortex-m0 --float-abi hard -o lib", &["Cortex-M0"]);
    desk.write("mine/pulse.h", "// Mine.");
    desk.refused("c-library new --on cortex-m0 -o mine", &["pulse.h", "did not write"]);
    assert_eq!(desk.read("mine/pulse.h"), "// Mine.");
}

#[test]
fn cargo_links_two_models_and_two_versions_into_one_program() {
    let desk = pulse_desk();
    let expected = three_models(&desk).map(|score| score as i16);
    desk.write(
        "Cargo.toml",
        "package = { name = 'user', edition = '2024' }
        lib = { path = 'user.rs', crate-type = ['staticlib'] }
        profile.release.lto = true
        [dependencies]
        old = { path = 'old/rust', package = 'pulse' }
        new = { path = 'new/rust', package = 'pulse' }
        other = { path = 'other/rust' }",
    );
    desk.write(
        "user.rs",
        format!(
            "#![no_std]
            #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! {{ loop {{}} }}
            #[unsafe(no_mangle)] extern \"C\" fn reset() {{
                let x = core::hint::black_box([{EVENT}]);
                let passed = [old::predict(&x)[0], new::predict(&x)[0], other::predict(&x)[0]] == {expected:?};
                unsafe {{ core::arch::asm!(\"bkpt 0xab\", in(\"r0\") 0x18, in(\"r1\") 0x20023 + 3 * passed as u32) }}
            }}"
        ),
    );
    let (board, mut cargo) = (Board::of(Core::CortexM0), Command::new(env!("CARGO")));
    cargo.args([
        "build",
        "--release",
        "--offline",
        "--ignore-rust-version",
        "--target-dir=target",
        "--target",
        board.target,
    ]);
    cargo.env("RUSTC", compiler(board.target).unwrap()).env("RUSTFLAGS", "-Dwarnings");
    succeed(cargo.current_dir(desk.path("")));
    desk.write("start.s", ".section .vectors, \"a\"\n.word stack_top, reset\n");
    let library = format!("target/{}/release/libuser.a", board.target);
    succeed(gcc(&desk, "-mcpu=cortex-m0").args(["start.s", &library]));
    succeed(&mut board.emulator(&desk.path("program.elf")).unwrap());
}

#[test]
fn linked_inference_code_has_no_panic_allocator_or_float_symbols() {
    let desk = pulse_desk();
    desk.ok("compile network.json --for mcu --link --data events.csv --label signal -o network");
    for core in Core::ALL {
        let scratch = tempfile::tempdir().unwrap();
        let firmware = Firmware::build(&desk.path("network/rust"), core, scratch.path()).unwrap();
        let listing = succeed(tool("arm-none-eabi-nm").arg("--demangle").arg(&firmware.program));
        // The firmware has nothing but its harness and the one routine, so it has none of those.
        let functions =
            listing.lines().filter_map(|line| line[9..].strip_prefix(['t', 'T', 'w', 'W']));
        let is_foreign =
            |name: &&str| !["harness", "model_", " .L", " $"].iter().any(|own| name.contains(own));
        let foreign: Vec<_> = functions.filter(is_foreign).collect();
        assert!(
            matches!(foreign[..], [only] if only.contains("mcu") && only.contains("run")),
            "{foreign:?}"
        );
    }
}

/// Runs a copy of `examples/firmware`, whose build script is the one built beside these tests.
fn run_example() -> String {
    let (desk, example) = (Desk::default(), checkout().join("examples/firmware"));
    succeed(Command::new("cp").arg("-R").arg(example.join(".")).arg(desk.path("")));
    let manifest = desk.read("Cargo.toml").replace("../..", checkout().to_str().unwrap());
    let lines = manifest.lines().filter(|line| !line.starts_with("trigsmith ="));
    desk.write("Cargo.toml", lines.collect::<Vec<_>>().join("\n"));
    let script = std::env::var("CARGO_BIN_EXE_firmware-build-script").unwrap();
    desk.write(
        "build.rs",
        format!("fn main() {{ assert!(std::process::Command::new({script:?}).status().unwrap().success()) }}"),
    );
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::split_paths(&path).chain(tools::folder().map(|tools| tools.join("bin")));
    succeed(
        Command::new(env!("CARGO"))
            .args(["run", "--quiet", "--release", "--ignore-rust-version"])
            .env("RUSTC", compiler("thumbv7em-none-eabihf").unwrap())
            .env("PATH", std::env::join_paths(path).unwrap())
            .env_remove("CARGO_TARGET_DIR")
            .current_dir(desk.path("")),
    )
}

#[test]
fn the_example_accounts_for_every_event_at_ten_times_its_limit() {
    let printed = run_example();
    let counters = |run: &str| -> [u64; 8] {
        let line = printed.lines().find(|line| line.starts_with(run)).unwrap();
        let numbers = line.split([' ', ',']).filter_map(|word| word.parse().ok());
        numbers.collect::<Vec<_>>().try_into().unwrap()
    };
    let (calm, total) = (counters("half the limit"), counters("ten times the limit"));
    let overloaded: [u64; 8] = std::array::from_fn(|index| total[index] - calm[index]);
    for [sent, seen, accepted, prescaled, rejected, dropped, ..] in [calm, overloaded] {
        assert!(sent >= 10_000 && accepted > 0 && prescaled > 0 && rejected > 0, "{printed}");
        assert_eq!([seen, accepted + prescaled + rejected + dropped], [sent; 2], "{printed}");
    }
    let [sent, .., dropped, cycles, dead] = overloaded;
    assert_eq!((calm[5], calm[7]), (0, 0), "{printed}");
    assert!((sent * 9 / 10..sent * 99 / 100).contains(&dropped), "{printed}");
    assert_eq!(dead * sent, dropped * cycles, "{printed}");
}
