//! A ports file keeps the interface, and every caller gets the same codes.

use crate::compile::{PORTS, desk};
use crate::report::identity_desk;
use crate::stumps::{SCORES, two_cuts, xgboost};

#[test]
fn a_model_with_its_columns_in_another_order_or_one_fewer_keeps_every_field() {
    let desk = desk();
    desk.write("ports.toml", PORTS);
    desk.write("codes.csv", "jet pt,eta\n29,0.25\n30,0.5\n");
    desk.ok("compile m.json --ports ports.toml -o fw");
    let (ports, codes) =
        (desk.read("fw/ports.toml"), desk.ok("predict fw --data codes.csv --codes").out);

    let swapped = xgboost(&[(1, 30.0, -1.0, 1.0), (0, 0.3, -0.25, 0.25)]);
    desk.write("swapped.json", swapped.replace(r#"["jet pt","eta"]"#, r#"["eta","jet pt"]"#));
    let run = desk.ok("compile swapped.json --name m --ports fw/ports.toml -o fw");
    assert!(!run.err.contains("differ"), "{}", run.err);
    assert_eq!(desk.ok("predict fw --data codes.csv --codes").out, codes);
    desk.ok("verify fw --data codes.csv --on rust,verilog");

    let fewer = xgboost(&[(0, 0.3, -0.25, 0.25)]).replace(r#"["jet pt","eta"]"#, r#"["eta"]"#);
    desk.write("fewer.json", fewer.replace(r#""num_feature":"2""#, r#""num_feature":"1""#));
    desk.ok("compile fewer.json --name m --ports fw/ports.toml -o fw");
    assert_eq!(desk.read("fw/ports.toml"), ports);
    assert_eq!(desk.ok("predict fw --data codes.csv --raw").rows().concat(), [-0.25, 0.25]);
    desk.ok("verify fw --data codes.csv --on rust,verilog");
}

#[test]
fn a_change_of_latency_is_told() {
    let desk = desk();
    desk.ok("compile m.json --stages 1 -o fw");
    assert!(!desk.ok("compile m.json --stages 1 -o fw").err.contains("latency has changed"));
    assert!(desk.ok("compile m.json --stages 2 -o fw").err.contains("was 1, and is 2"));
}

#[test]
fn the_crate_encodes_a_timestamp_as_predict_does() {
    let desk = identity_desk("regression", &["time"], &[]);
    let rows = (0..500).map(|row| format!("{}\n", 1.7e9 + f64::from(row) / 4.0));
    desk.write("times.csv", format!("time\n{}", rows.collect::<String>()));
    desk.ok("compile model.json --name clocked --data times.csv --emit rust -o fw");
    assert!(desk.read("fw/rust/src/lib.rs").contains("pub type Feature = f64"));
    desk.ok("verify fw --data times.csv --on rust");
}

#[test]
fn a_name_is_no_formula_in_the_map_of_links() {
    let desk = desk();
    desk.write("m.json", two_cuts().replace("jet pt", "=1+2"));
    desk.write("e.csv", desk.read("e.csv").replace("jet pt", "=1+2"));
    desk.ok("compile m.json --emit verilog -o fw");
    assert_eq!(desk.ok("predict fw --data e.csv --raw").rows().concat(), SCORES);
    desk.ok("patterns write fw -o patterns");
    assert!(desk.read("patterns/links.csv").contains("input,'=1+2,"));
}

#[test]
fn a_port_may_be_given_as_its_hls_type() {
    let desk = desk();
    let declare = |name: &str| desk.write("ports.toml", format!("[inputs.eta]\ntype = {name:?}\n"));
    declare("ap_fixed<6,4>");
    desk.write("events.csv", "jet pt,eta\n29,0.49\n29,-0.01\n29,100\n");
    desk.ok("compile m.json --ports ports.toml --emit rust -o fw");
    let rows = desk.ok("predict fw --data events.csv --codes").rows();
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row[1])), [1.0, -1.0, 31.0]);
    for (name, cause) in [("ap_fixed<6,4,AP_RND,AP_SAT_SYM>", "AP_SAT_SYM"), ("float", "ap_fixed")]
    {
        declare(name);
        desk.refused("compile m.json --ports ports.toml -o fw", &[cause]);
    }
}
