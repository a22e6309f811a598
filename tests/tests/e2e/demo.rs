//! The demo, and the tutorial that starts from it.

use trigsmith_tests::{Desk, Run, checkout};

#[test]
fn the_demo_ends_with_a_measured_cut_and_the_tutorial_follows_on() {
    let desk = Desk::default();
    let tutorial = std::fs::read_to_string(checkout().join("docs/tutorial.md")).unwrap();
    let commands = crate::manual::commands("docs/tutorial.md");
    let commands = commands.iter().map(|line| line.strip_prefix("trigsmith ").unwrap());
    let narrowed = |command: &str| if command.starts_with("verify") { "--on rust" } else { "" };
    let run = |command| {
        let mut command = desk.command(&format!("{command} {}", narrowed(command)));
        // Other tests run the simulators. The demo leaves out those that it does not find.
        let run = Run::of(command.env_remove("TRIGSMITH_TOOLS"));
        assert_eq!(run.code, 0, "{run:?}");
        run.out
    };
    let outputs: Vec<_> = commands.map(run).collect();
    let [demo, too_small, found, ..] = &outputs[..] else { panic!("the tutorial has changed") };

    assert!(tutorial.contains(&format!("> {}", too_small.lines().next().unwrap())));
    let verdict = found.lines().next().unwrap();
    assert!(verdict.starts_with("A cut at code") && !verdict.contains("too small"), "{verdict}");
    assert!(demo.contains(verdict), "{demo}");
    let page = desk.read("trigsmith-demo/report.html");
    assert!(page.contains(verdict) && page.contains("Turn-on") && page.contains("0 mismatches"));
}
