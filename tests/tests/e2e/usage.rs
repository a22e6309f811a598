use trigsmith_tests::Desk;

#[test]
fn bad_usage_exits_with_2_and_help_with_0() {
    let desk = Desk::default();
    desk.refused("frobnicate", &["frobnicate"]);
    assert!(desk.ok("--help").out.contains("Exit codes"));
}
