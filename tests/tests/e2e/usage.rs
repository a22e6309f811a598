use trigsmith_tests::Desk;

#[test]
fn bad_usage_exits_with_2_and_help_with_0() {
    let desk = Desk::default();
    desk.refused("frobnicate", &["frobnicate"]);
    assert!(desk.ok("--help").out.contains("Exit codes"));
}

#[test]
fn completions_know_the_commands_and_their_options() {
    let desk = Desk::default();
    desk.write("completions.bash", desk.ok("completions bash").out);
    let ask = "source completions.bash; COMP_WORDS=(trigsmith compile --tol); COMP_CWORD=2; \
               _trigsmith trigsmith --tol compile; echo $COMPREPLY";
    let mut bash = std::process::Command::new("bash");
    let answer = trigsmith_tests::Run::of(bash.args(["-c", ask]).current_dir(desk.path("")));
    assert_eq!(answer.out, "--tolerance\n");
}
