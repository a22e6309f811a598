//! Input past a stated limit is refused, and input just inside one is read.

use std::fs::File;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use trigsmith_import::limits::{MAX_FILE_BYTES, MAX_NODES};
use trigsmith_import::{from_bytes, from_path};
use trigsmith_model::MAX_TREE_DEPTH;

use crate::{assert_refused, edited};

/// A TMVA file with one tree that leans to the left.
fn chain(depth: usize) -> Vec<u8> {
    let split = r#"<Node pos="l" IVar="0" Cut="1" cType="1" nType="0"><Node pos="r" nType="1"/>"#;
    let nodes = split.repeat(depth) + r#"<Node pos="l" nType="-1"/>"# + &"</Node>".repeat(depth);
    format!(
        r#"<MethodSetup Method="BDT::x"><Variables><Variable Expression="x"/></Variables>
        <Weights NTrees="1"><BinaryTree boostWeight="1">{nodes}</BinaryTree></Weights></MethodSetup>"#
    )
    .into()
}

#[test]
fn tree_depth() {
    assert_eq!(from_bytes(&chain(MAX_TREE_DEPTH)).unwrap().model.predict(&[0.0, 1.0]), [-1.0, 1.0]);
    assert_refused(&chain(MAX_TREE_DEPTH + 1), "deeper than the limit of 1000");
}

#[test]
fn nesting() {
    assert_refused(&chain(100_000), "nest deeper than the limit");
    let disguised = "<MethodSetup>".to_string() + &"<a b='/>'><!-- </a> -->".repeat(100_000);
    assert_refused(disguised.as_bytes(), "nest deeper than the limit");
    assert_refused(
        &[b"{i\x01a".to_vec(), vec![b'['; 100_000]].concat(),
        "nests deeper than the limit",
    );
    let json = format!(
        "{{\"class_name\": 0, \"config\": {}}}",
        "[".repeat(100_000) + &"]".repeat(100_000)
    );
    assert!(from_bytes(json.as_bytes()).is_err());
}

#[test]
fn node_count() {
    // Messages that are joined merge, so each of these graphs adds an empty node.
    let graphs = b"\x3a\x02\x0a\x00".repeat(MAX_NODES + 1);
    assert_refused(&[b"\x08\x08", &graphs[..]].concat(), "100001 nodes");
}

#[test]
fn file_size() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.json");
    File::create(&path).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    assert!(from_path(&path).unwrap_err().to_string().contains("limit of 1024 MiB"));
}

#[test]
fn decompressed_size() {
    let mut megabyte = GzEncoder::new(vec![], Compression::best());
    megabyte.write_all(&[b' '; 1 << 20]).unwrap();
    let members = (MAX_FILE_BYTES >> 20) as usize + 1;
    assert_refused(&megabyte.finish().unwrap().repeat(members), "limit of 1024 MiB");
}

#[test]
fn sizes_that_a_file_only_claims() {
    let xgboost = "xgboost/logistic.json.gz";
    assert_refused(&edited(xgboost, "\"num_class\":\"0", "\"num_class\":\"99999999999"), "outputs");
    assert_refused(&edited("lightgbm/forest.txt.gz", "idx=2", "idx=99999999999"), "inputs");
    assert_refused(b"{i\x01a[$d#L\x7f\0\0\0\0\0\0\0", "past the end");
    let huge = edited("keras/image_legacy_2.h5.gz", "[null, 5, 4, 2]", "[0,99999,99999]");
    assert_refused(&huge, "past the limit");
}
