//! ROOT, Parquet and NumPy. The end-to-end tests compare their numbers with other readers'.

use trigsmith_data::{Features, describe};

use crate::{assert_refused, file, fixture, read};

#[test]
fn labels_may_be_text() {
    for (table, feature) in [
        ("uproot_zlib.root:tree", "f4"),
        ("uproot_zlib.root:folder/ntuple", "f4"),
        ("root.root:tree", "n"),
        ("root.root:unflushed", "n"),
        ("root.root:ntuple", "mass"),
        ("geant4.root", "energy"),
        ("events.parquet", "f4"),
        ("records.npy", "pt"),
    ] {
        let events =
            read(fixture(table), &format!("label=process features={feature}"), Features::All);
        let classes = events.unwrap().labels.unwrap().classes();
        assert_eq!(classes.names, ["Z→μμ", "higgs", "qcd"], "{table}");
        assert_eq!(classes.indices, [2, 1, 0].repeat(40), "{table}");
    }
}

#[test]
fn an_array_is_all_its_elements() {
    let events = read(fixture("plain.npz"), "label=y exclude=short", Features::All).unwrap();
    assert_eq!(events.names, ["X[0]", "X[1]", "X[2]"]);
    assert_eq!(events.features, read(fixture("matrix.npy"), "", Features::All).unwrap().features);
    assert!(events.place(7).ends_with("plain.npz: row 7"));
}

#[test]
fn objects_of_one_class_are_told_apart_in_a_tree_that_was_filled_in_memory() {
    let names = "seen.met_pt,truth.met_pt,muon.fCoordinates.fPt,jet/fCoordinates/fCoordinates.fPt,\
                 truth.met_cov[1],info.event,info..run,list[0]";
    let events = read(fixture("memory.root"), &format!("features={names}"), Features::All).unwrap();
    assert_eq!(events.rows(), 120);
    for (values, row) in events.features.chunks(8).zip(0..).filter(|(_, row)| row % 3 > 0) {
        let row = f64::from(row);
        assert_eq!(values, [row + 0.5, -row - 0.5, row + 2000.0, row + 1000.0, 6.0, row, 7.0, row]);
    }
    assert_refused(
        read(fixture("memory.root"), "features=met_pt", Features::All),
        "\"seen.met_pt\" or \"truth.met_pt\"",
    );
}

#[test]
fn a_parquet_page_is_held_to_its_checksum_and_to_the_limit() {
    let whole = std::fs::read(fixture("checked.parquet")).unwrap();
    assert_eq!(read(file(&whole), "", Features::All).unwrap().features, [0.1, 0.2]);
    let mut flipped = whole.clone();
    flipped[whole.windows(8).position(|bytes| bytes == 0.2f64.to_le_bytes()).unwrap()] ^= 1;
    assert_refused(read(file(flipped), "", Features::All), "checksum");
    // The first page's header follows the magic number, and now gives 1 GiB.
    let huge = [&whole[..7], &[0x80, 0x80, 0x80, 0x80, 0x08], &whole[12..]].concat();
    assert_refused(read(file(huge), "", Features::All), "limit of 256 MiB");
}

#[test]
fn what_is_not_read_is_refused_by_name() {
    for (table, options, cause) in [
        ("root.root", "", "pick a tree with FILE.root:TREE; there are \"tree\", \"unflushed\""),
        ("root.root:tre", "", "did you mean \"tree\"?"),
        ("root.root:tree", "features=pt", "such as \"pt[0]\""),
        ("root.root:tree", "features=process", "holds text"),
        ("root.root:tree", "features=track.pair[2]", "at most 2 elements"),
        ("root.root:tree", "features=refused_narrow", "Float16_t"),
        ("root.root:tree", "features=refused_nested[0]", "vector<string>"),
        ("root.root:ntuple", "features=refused_nested[0]", "nested std::vector"),
        ("events.parquet", "features=date", "Date"),
        ("events.parquet:tree", "", "only a ROOT file has trees"),
        ("brotli.parquet", "", "Brotli"),
        ("pickled.npy", "", "a pickle is never loaded"),
        ("plain.npz", "", "\"X\" has 120 rows, but \"short\" has 3"),
        ("", "", "this is a folder"),
    ] {
        assert_refused(read(fixture(table), options, Features::All), cause);
    }
}

#[test]
fn sizes_past_the_limits_are_refused_before_they_are_allocated() {
    let npy = |shape: &str| {
        let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}");
        let length = u16::try_from(header.len()).unwrap().to_le_bytes();
        read(file([b"\x93NUMPY\x01\0", &length[..], header.as_bytes()].concat()), "", Features::All)
    };
    assert_refused(npy("(1000000000000, 4)"), "cut off");
    assert_refused(npy("(0, 4294967296, 4294967296)"), "over the limit");
    assert_refused(npy("(0, 1000000)"), "columns, the limit");
    assert_refused(npy(&"(".repeat(60_000)), "nested");
}

#[test]
fn a_file_lists_its_trees_and_columns() {
    let tables = describe(&fixture("uproot_lz4.root")).unwrap();
    let text = tables.iter().map(ToString::to_string).collect::<String>();
    let expected = "\
uproot_lz4.root:tree: TTree, 120 rows, 3 columns
  f8       f64
  nJet_pt  i32
  Jet_pt   f32, a list: pick Jet_pt[0], Jet_pt[1], ...
uproot_lz4.root:folder/ntuple: RNTuple, 120 rows, 2 columns
  Jet_pt  f32, a list: pick Jet_pt[0], Jet_pt[1], ...
  f8      f64
";
    assert_eq!(text.replace(fixture("").to_str().unwrap(), ""), expected);
}
