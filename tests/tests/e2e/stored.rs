//! Folders that earlier releases wrote must go on opening, with the same answers.

use trigsmith_tests::{Desk, Run, checkout};

#[test]
fn stored_folders_give_the_answers_that_they_gave_when_they_were_written() {
    for name in ["1/forest", "1/network", "2/student"] {
        let folder = checkout().join("tests/stored").join(name);
        let stored = |file: &str| std::fs::read_to_string(folder.join(file)).unwrap();
        let desk = Desk::default();
        let predict = |line: &str| Run::of(desk.command(line).current_dir(&folder));
        assert_eq!(predict("predict . --data events.csv --codes").out, stored("codes.csv"));
        assert_eq!(predict("predict model.json --data events.csv").out, stored("floats.csv"));
        assert_eq!(predict("inspect .").code, 0);
    }
}
