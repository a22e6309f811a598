//! The commands in the README and the manual run as they stand.

use std::fs;
use std::process::Command;

use trigsmith_tests::{Desk, Run, checkout};

use crate::training::toy_desk;

/// The commands in a page's shell blocks, less their comments.
pub fn commands(page: &str) -> Vec<String> {
    let text = fs::read_to_string(checkout().join(page)).unwrap().replace("\\\n", "");
    let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let command = |line: &str| line.split(" #").next().unwrap().trim().to_owned();
    blocks.flat_map(str::lines).map(command).collect()
}

/// What the demo leaves, with fewer events and trees.
fn after_a_small_demo(events: usize) -> Desk {
    let desk = toy_desk(events);
    desk.ok(
        "train bdt --trees 8 --depth 3 --hold-out 0 --data train.csv --label target -o model.json",
    );
    desk.ok("compile model.json --data train.csv --emit rust -o trigsmith-demo");
    for file in ["train.csv", "test.csv"] {
        desk.copy(desk.path(file), &format!("trigsmith-demo/{file}"));
    }
    desk
}

fn follow(page: &str) {
    let commands = commands(page);
    // A working point can only be checked on many events.
    let checks_a_rate = commands.iter().any(|line| line.contains("--max-efficiency-loss"));
    let desk = after_a_small_demo(if checks_a_rate { 20_000 } else { 2000 });
    assert!(!commands.is_empty(), "{page} has no commands");
    for command in &commands {
        match command.split_once(' ').unwrap() {
            // These build and test the checkout, or write what the desk already holds.
            ("cargo" | "cp", _) => {}
            ("trigsmith", line) if line.starts_with("demo") => {}
            // Other tests run every back end on such models.
            ("trigsmith", line) if line.starts_with("verify") && !line.contains("--on") => {
                desk.ok(&format!("{line} --on rust"));
            }
            // Another test places and routes, which is slow.
            ("trigsmith", line) if line.starts_with("synth") => {
                desk.ok(&format!("{line} --area-only"));
            }
            // Other tests judge a method on held-out rows, and search from the loosest tolerance.
            ("trigsmith", line) if line.contains("--luts") => {
                desk.ok(&format!("{line} --hold-out 0 --hidden 16 --epochs 10"));
            }
            ("trigsmith", line) if line.contains("--max-efficiency-loss") => {
                desk.ok(&format!("{line} --tolerance 0.01"));
            }
            ("trigsmith", line) => drop(desk.ok(line)),
            _ => {
                let run =
                    Run::of(Command::new("sh").args(["-c", command]).current_dir(desk.path("")));
                assert_eq!(run.code, 0, "{command}\n{}", run.err);
            }
        }
    }
}

macro_rules! pages {
    ($($test:ident: $page:literal,)*) => {
        const PAGES: &[&str] = &[$($page),*];
        $(#[test] fn $test() { follow($page) })*
    };
}

pages! {
    readme: "README.md",
    budget: "docs/budget.md",
    compile: "docs/compile.md",
    hardware: "docs/hardware.md",
    integration: "docs/integration.md",
    microcontrollers: "docs/microcontrollers.md",
    networks: "docs/networks.md",
    tolerance: "docs/tolerance.md",
    training: "docs/training.md",
    tutorial_vbf: "docs/tutorial-vbf.md",
    verify: "docs/verify.md",
}

#[test]
fn every_page_with_commands_is_followed_and_its_links_lead_somewhere() {
    let docs = fs::read_dir(checkout().join("docs")).unwrap();
    let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    for page in docs.filter(|page| page.ends_with(".md")).chain(["README.md".into()]) {
        // The demo's own test follows the tutorial.
        let is_followed = PAGES.contains(&&*page) || page == "docs/tutorial.md";
        assert_eq!(is_followed, !commands(&page).is_empty(), "{page}");
        let path = checkout().join(&page);
        for rest in fs::read_to_string(&path).unwrap().split("](").skip(1) {
            let link = rest.split([')', '#']).next().unwrap();
            let is_there = link.contains("://") || path.parent().unwrap().join(link).exists();
            assert!(is_there, "{page} links to {link}");
        }
    }
}

#[test]
fn the_benchmarks_page_stays_short() {
    let page = fs::read_to_string(checkout().join("docs/benchmarks.md")).unwrap();
    assert!(page.split_whitespace().count() <= 3000, "let a benchmark print its long tables");
}
