//! Files that are cut off, or changed at random, from fixed seeds.

use std::ops::Range;
use std::path::Path;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use trigsmith_data::{Features, Shape, describe};
use twox_hash::XxHash3_64;

use crate::{file, fixture, read};

const BINARY: [&str; 11] = [
    "root.root",
    "uncompressed.root",
    "uproot_zlib.root",
    "uproot_lz4.root",
    "uproot_lzma.root",
    "uproot_zstd.root",
    "events.parquet",
    "records.npy",
    "fortran.npy",
    "plain.npz",
    "packed.npz",
];

/// Reads all that can be read of each table, and counts the rows.
fn rows(path: &Path) -> Result<Vec<usize>, String> {
    let tables = describe(path).map_err(|error| error.to_string())?;
    let rows = tables.iter().map(|table| {
        let columns = table.columns.iter().filter(|column| column.name != "short");
        let picks = columns.clone().filter_map(|column| match column.shape {
            Shape::Number | Shape::Array(_) => Some(column.name.clone()),
            Shape::List => Some(format!("{}[1]", column.name)),
            _ => None,
        });
        let label = columns.clone().find(|column| column.shape == Shape::Text);
        let label = label.map(|column| format!("label={}", column.name)).unwrap_or_default();
        let options = format!("{label} features={}", picks.collect::<Vec<_>>().join(","));
        Ok(read(&table.name, &options, Features::All)?.rows())
    });
    rows.collect()
}

#[test]
fn a_file_cut_off_anywhere_is_an_error() {
    for name in BINARY {
        let copy = file(std::fs::read(fixture(name)).unwrap());
        assert!(rows(copy.path()).unwrap().iter().all(|&rows| rows == 120), "{name}");
        for length in (0..copy.as_file().metadata().unwrap().len()).rev() {
            copy.as_file().set_len(length).unwrap();
            assert!(rows(copy.path()).is_err(), "{name} cut to {length} bytes");
        }
    }
}

fn mutate(bytes: &mut [u8], random: &mut ChaCha8Rng) {
    for _ in 0..random.random_range(1..4) {
        let [at, from] = [(); 2].map(|()| random.random_range(0..bytes.len() - 4));
        match random.random_range(0..6) {
            0 => bytes[at] ^= 1 << random.random_range(0..8),
            1 => bytes[at] = random.random(),
            2 => bytes[at..at + 4].fill(if random.random() { 0 } else { 0xff }),
            3 => bytes.copy_within(from..from + 4, at),
            4 => bytes[at] = bytes[at].wrapping_add(1),
            _ => bytes[at] = b",;\"\n\r (#0"[random.random_range(0..9)],
        }
    }
}

/// Where a file has RNTuple envelopes that are not compressed.
fn envelopes(bytes: &[u8]) -> Vec<Range<usize>> {
    let envelope = |start: usize| {
        let word = u64::from_le_bytes(*bytes[start..].first_chunk()?);
        let length = (1..=3).contains(&(word & 0xffff)).then_some(word >> 16)? as usize;
        let (body, checksum) = bytes.get(start..start + length)?.split_last_chunk()?;
        (XxHash3_64::oneshot(body).to_le_bytes() == *checksum).then_some(start..start + body.len())
    };
    (0..bytes.len()).filter_map(envelope).collect()
}

/// Gives changed envelopes the right checksums, so that the change reaches the parser.
fn mend_checksums(bytes: &mut [u8], envelopes: &[Range<usize>]) {
    let mut of_header = [0; 8];
    for envelope in envelopes {
        if bytes[envelope.start] == 2 {
            bytes[envelope.start + 16..][..8].copy_from_slice(&of_header);
        }
        let checksum = XxHash3_64::oneshot(&bytes[envelope.clone()]).to_le_bytes();
        bytes[envelope.end..][..8].copy_from_slice(&checksum);
        if bytes[envelope.start] == 1 {
            of_header = checksum;
        }
    }
}

/// Reads changed copies of a file. Set `TRIGSMITH_FUZZ_ROUNDS` for a longer search.
fn fuzz(name: &str, sound: &[u8], change: impl Fn(&mut [u8], &mut ChaCha8Rng)) {
    let rounds = std::env::var("TRIGSMITH_FUZZ_ROUNDS").map_or(200, |n| n.parse().unwrap());
    let is_error = |seed: &u64| {
        let mut bytes = sound.to_vec();
        change(&mut bytes, &mut ChaCha8Rng::seed_from_u64(*seed));
        let result = std::panic::catch_unwind(|| rows(file(&bytes).path()));
        result.unwrap_or_else(|_| panic!("{name}, seed {seed}")).is_err()
    };
    let errors = (0..rounds).filter(is_error).count();
    assert!(errors > 0, "no change to {name} was noticed");
}

#[test]
fn changed_binary_files_never_cause_a_panic() {
    for name in BINARY {
        fuzz(name, &std::fs::read(fixture(name)).unwrap(), mutate);
    }
}

#[test]
fn changed_text_never_causes_a_panic() {
    for text in [
        "Title\r\n,a,\"b\",c\r\n0,1.5,\"2\",\r\n1,NA,3,4\r\n",
        "# a;b\n1,5;2\n\n3;4\n",
        "a b\n1  2\n",
    ] {
        fuzz(text, text.as_bytes(), mutate);
    }
}

#[test]
fn changed_envelopes_never_cause_a_panic() {
    let sound = std::fs::read(fixture("uncompressed.root")).unwrap();
    let envelopes = envelopes(&sound);
    assert_eq!(envelopes.len(), 4, "a header, two page lists and a footer");
    fuzz("an RNTuple", &sound, |bytes, random| {
        mutate(&mut bytes[envelopes[random.random_range(0..4)].clone()], random);
        mend_checksums(bytes, &envelopes);
    });
}
