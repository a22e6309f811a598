//! CSV as people save it.

use std::fmt::Write as _;
use std::io::Write as _;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_data::{Events, Features, Labels};

use crate::{assert_refused, file, names, read};

const CLEAN: &str = "pt,eta,y\n20.5,-1.25,1\n3000,0.125,0\n";

fn labelled(text: impl AsRef<[u8]>) -> Result<Events, String> {
    read(file(text), "label=y", Features::Named(names("pt,eta")))
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_way_of_saving_gives_the_clean_result() {
    let texts = [
        CLEAN.into(),
        CLEAN.trim_end().into(),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', "\t").replace('.', ","),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', "   ").replace('\n', " \n "),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace('\n', "\n\n"),
        CLEAN.replace('\n', "\n,,\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('-', "\u{2212}"),
        CLEAN.replace(",1\n", ",True\n").replace(",0\n", ",FALSE\n"),
        CLEAN.replace("3000", "+3E+03"),
        CLEAN.to_uppercase(),
        format!("\u{feff}{CLEAN}"),
        format!("Run 5, muons\n\n{CLEAN}"),
        format!("Muons,,\n,,\n{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("# made by a, b, c\n{CLEAN}"),
        format!("# {CLEAN}"),
        format!("# {}", CLEAN.replace(',', " ")),
        "\"pt\",\"eta\",\"y\"\n\"20,5\",\"-1,25\",\"1\"\n\"3000\", \"0,125\" ,\"0\"\n".into(),
        ",pt,eta,y\n0,20.5,-1.25,1\n1,3000,0.125,0\n".into(),
        "y,note,eta,pt\n1,\"a,\n\"\"b\"\"\",-1.25,20.5\n0,5\" disk,0.125,3000\n".into(),
    ];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let packed = [gzip(CLEAN), [gzip(&CLEAN[..12]), gzip(&CLEAN[12..])].concat(), utf16];
    for bytes in texts.map(String::into_bytes).into_iter().chain(packed) {
        let shown = String::from_utf8_lossy(&bytes);
        let events = labelled(&bytes).unwrap_or_else(|error| panic!("{shown:?}: {error}"));
        assert_eq!(events.features, [20.5, -1.25, 3000.0, 0.125], "{shown:?}");
        assert_eq!(events.labels, Some(Labels::Numbers(vec![1.0, 0.0])), "{shown:?}");
    }
}

#[test]
fn what_is_wrong_or_in_doubt_is_named() {
    for (text, cause) in [
        ("", "the file is empty"),
        ("pt,eta,y\n", "no rows"),
        ("pt,eta,y\n1,2,0\n\n1,abc,0\n", "line 4, column \"eta\": \"abc\" is not a number"),
        ("pt,eta,y\n1,2,0\n1,2,0\n1,2", "line 4: 2 cells, but the header has 3"),
        ("pt,eta,y\n1,2,0\n1,2,0\n1,2,5,0\n", "line 4: more cells than the header's 3"),
        ("pt,eta,y\n1,2,5,0\n1,2,5,0\n", "line 1 has 3 cells, but line 2 has 4"),
        ("pt,eta,y\n1,2,0\n1,2,\n", "line 3: the label is missing"),
        ("pt,eta,y\n1,2,0\n1,\"2,0\n", "line 3: a quote is not closed"),
        ("pt,eta,y\n1,2,0\npt,eta,y\n", "the header is repeated"),
        ("pt;eta;y\n1,234;5;0\n", "thousands"),
        ("pt;eta;y\n1,5;2;0\n1.234;5;0\n", "line 3, column \"pt\""),
        ("pt,eta,y\n\"1,234\",0.5,0\n", "thousands"),
        ("pt,eta,pt,y\n1,2,3,0\n", "could be column 1 or column 3"),
        ("\0\x01\x02", "not a CSV"),
    ] {
        assert_refused(labelled(text), cause);
    }
    assert_refused(labelled(b"pt,eta,y,\xb5\n1,2,0,3\n"), "save the file as UTF-8");
    assert_refused(labelled(b"\x89HDF\r\n"), "HDF5");
    assert_refused(read(file("a,b\n1,2\n,\n"), "", Features::All), "line 3: every cell is empty");
    let packed = gzip(CLEAN);
    assert_refused(labelled(&packed[..packed.len() - 3]), "cut off");
}

#[test]
fn an_endless_row_is_refused() {
    let endless = "1".repeat(5 << 20);
    assert_refused(labelled(&endless), "over the limit of 4 MiB");
    assert_refused(labelled(format!("{CLEAN}{endless}")), "line 4: a row is over the limit");
}

#[test]
fn missing_values_have_many_spellings() {
    let text = "a,b,c,d,e,f\n,NaN,NA,#N/A,-999,-inf\n";
    let events = read(file(text), "missing=-999", Features::All).unwrap();
    assert_eq!(format!("{:?}", events.features), "[NaN, NaN, NaN, NaN, NaN, -inf]");
    let events = read(file("a\n1\n\"\"\n\n"), "", Features::All).unwrap();
    assert_eq!(format!("{:?}", events.features), "[1.0, NaN]");
}

#[test]
fn a_first_row_of_numbers_is_an_event_unless_pandas_wrote_it() {
    let events = read(file("1.5,2,g\n3,4,h\n"), "label=x2", Features::Count(2)).unwrap();
    assert_eq!(events.features, [1.5, 2.0, 3.0, 4.0]);
    let events = read(file(",0,1,y\n0,3,4,1\n"), "label=y", Features::Count(2)).unwrap();
    assert_eq!((events.names, events.features), (names("0,1"), vec![3.0, 4.0]));
    assert_refused(read(file("1.5,2\n"), "", Features::Named(names("a,b"))), "features: 'x*'");
}

/// Large enough for several buffers, with quoted line ends that fall across their edges.
#[test]
fn a_long_file_keeps_every_bit_and_every_line_number() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let (mut text, mut line) = (String::from("pt,note,eta,y\n"), 2);
    let (mut values, mut lines) = (Vec::new(), Vec::new());
    while text.len() < 9 << 20 {
        let (pt, eta) = (f64::from_bits(random.random::<u64>() >> 2), random.random::<f64>());
        let note = ["", "\"a\n,\"\"\n\"", "5\""][random.random_range(0..3)];
        let label = if text.len() < 8 << 20 { "1.0" } else { "other" };
        writeln!(text, "{pt:e},{note},{eta},{label}").unwrap();
        values.extend([pt, eta]);
        lines.push(line);
        line += 1 + note.matches('\n').count();
    }
    let events = labelled(&text).unwrap();
    assert!(events.features == values);
    assert_eq!(events.labels.as_ref().unwrap().classes().names, ["1", "other"]);
    for (row, line) in lines.iter().enumerate().step_by(7) {
        assert!(events.place(row).ends_with(&format!(": line {line}")), "row {row}");
    }
    assert_refused(labelled(text + "x,,1,1\n"), &format!("line {line}, column \"pt\""));
}
