//! The Rust API: what it refuses, and how its errors say so.

use trigsmith::compile::{Options, compile};
use trigsmith::hint::{self, Hint};
use trigsmith::{
    CheckedModel, Columns, ErrorKind, Events, Given, Model, Predictor, Silent, Source,
};
use trigsmith::{demo::toy, load_model, train};
use trigsmith_model::Task;

fn trained(options: &train::Options) -> CheckedModel {
    let events = toy::events(500, 2, 1);
    train::train_events(options, &Columns::default(), events, &Silent).unwrap().model
}

fn small() -> train::Options {
    let mut options = train::Options { hold_out: Some(0.0), ..Default::default() };
    options.trees.count = Some(3);
    options
}

#[test]
fn a_model_without_inputs_and_events_of_another_width_are_errors() {
    let empty = CheckedModel::new(Model::new("a test", Task::Regression, vec![]));
    assert!(empty.unwrap_err().to_string().contains("0 inputs"));
    let narrow = Events::new(vec!["a".into()], vec![1.0; 60]).unwrap();
    let model = trained(&small());
    let fixed =
        compile(model.clone(), Source::Files(&Columns::default()), &Options::default(), &Silent);
    for predictor in [Predictor::from(model), fixed.unwrap().into()] {
        let error = predictor.predict(&narrow, false).unwrap_err();
        assert!(error.to_string().contains("have 1 features"), "{error}");
    }
}

#[test]
fn errors_have_kinds_and_hints_that_are_no_flags() {
    assert_eq!(load_model("absent.json".as_ref(), &Silent).unwrap_err().kind(), ErrorKind::Io);
    let (model, events) = (trained(&small()), toy::events(500, 2, 1));
    let refusal = |options: Options| {
        compile(model.clone(), Source::Memory(&events, None), &options, &Silent).err().unwrap()
    };
    let error = refusal(Options { tolerance: Some(2.0), ..Default::default() });
    assert_eq!(error.kind(), ErrorKind::BadInput);
    assert!(error.hints().eq([Hint { option: "tolerance", value: Some("2") }]));
    assert!(error.to_string().starts_with("`tolerance: 2` must"), "{error}");
    assert!(hint::word(error.message(), Hint::as_flag).starts_with("--tolerance 2 must"));

    let coarse = "outputs.out0 = { bits = 1, signed = false, step = 1 }".parse().unwrap();
    let error = refusal(Options { ports: Some(Given::Value(coarse)), ..Default::default() });
    assert_eq!(error.kind(), ErrorKind::CheckFailed, "{error}");
}

#[test]
fn a_teacher_in_memory_teaches_as_its_file_does() {
    let (desk, teacher) = (trigsmith_tests::Desk::default(), trained(&small()));
    desk.write("teacher.json", teacher.to_json());
    let [by_file, by_value] =
        [Given::File(desk.path("teacher.json")), Given::Value(teacher.clone())]
            .map(|teacher| trained(&train::Options { teacher: Some(teacher), ..small() }));
    assert!(by_file == by_value && by_value != teacher);
}

#[test]
fn the_example_goes_from_events_to_verified_firmware() {
    let desk = trigsmith_tests::Desk::default();
    example::run(&desk.path("out")).unwrap();
    assert!(desk.read("out/verilog/jet_tag.v").contains("module jet_tag"));
}

#[path = "../../../trigsmith/examples/firmware.rs"]
#[expect(dead_code, reason = "its `main` is not called")]
mod example;
