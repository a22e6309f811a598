//! Random models that QKeras, HGQ2 and Keras built and ran, with many named cases in each.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Write};

use trigsmith_import::{from_bytes, from_path};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::{assert_refused, bytes, edited, models, path};

fn exactly(found: f64, expected: f64) -> bool {
    found == expected
}

fn within_single_precision(found: f64, expected: f64) -> bool {
    (found - expected).abs() <= 2e-6 + 1e-5 * expected.abs()
}

/// The first wrong output of each case in a model.
fn faults(name: &str, agree: fn(f64, f64) -> bool) -> Vec<String> {
    let model = match from_path(&path(name)) {
        Ok(imported) => imported.model,
        Err(error) => return vec![format!("{name}: {error}")],
    };
    assert_eq!(from_bytes(&model.to_json()).unwrap().model, model, "{name}");
    let expected = path(&format!("{}.expected.csv", name.split('.').next().unwrap()));
    let mut reader = csv::Reader::from_path(expected).unwrap();
    let columns = reader.headers().unwrap().clone();
    let rows: Vec<Vec<f64>> = reader.deserialize().map(Result::unwrap).collect();
    assert!(!rows.is_empty(), "{name}");
    let mut faults = BTreeMap::new();
    for row in rows {
        let (event, expected) = row.split_at(model.inputs.len());
        let found = model.predict(event);
        assert_eq!(found.len(), expected.len(), "{name}");
        for ((case, found), &expected) in columns.iter().skip(event.len()).zip(found).zip(expected)
        {
            if !agree(found, expected) {
                faults.entry(case).or_insert_with(|| {
                    format!("{name}: {case}: {event:?} gives {found}, not {expected}")
                });
            }
        }
    }
    faults.into_values().collect()
}

/// Checks the models whose paths start with `prefix`.
fn check(prefix: &str, agree: fn(f64, f64) -> bool) {
    let mut names = models(prefix.split('/').next().unwrap());
    names.retain(|name| name.starts_with(prefix) && !name.contains("/refused"));
    assert!(!names.is_empty(), "{prefix}");
    let faults: Vec<_> = names.iter().flat_map(|name| faults(name, agree)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// A `.keras` fixture with every `old` in its configuration replaced.
fn reconfigured(name: &str, old: &str, new: &str) -> Vec<u8> {
    let mut source = ZipArchive::new(Cursor::new(bytes(name))).unwrap();
    let config = io::read_to_string(source.by_name("config.json").unwrap()).unwrap();
    assert!(config.contains(old), "{name} has no {old:?}");
    let mut archive = ZipWriter::new(Cursor::new(vec![]));
    archive.start_file("config.json", SimpleFileOptions::default()).unwrap();
    archive.write_all(config.replace(old, new).as_bytes()).unwrap();
    for member in ["metadata.json", "model.weights.h5"] {
        archive.raw_copy_file(source.by_name(member).unwrap()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Each change is a setting, its value in the fixture, a new value, and what the refusal must say.
fn assert_settings_refused(name: &str, changes: &[[&str; 4]]) {
    for [key, old, new, expected] in changes {
        let [old, new] = [old, new].map(|value| format!("\"{key}\": {value}"));
        assert_refused(&reconfigured(name, &old, &new), expected);
    }
}

#[test]
fn qkeras_activations_are_exact() {
    check("qkeras/activations", exactly);
}

#[test]
fn qkeras_kernels_and_biases_are_exact() {
    check("qkeras/kernels", exactly);
}

#[test]
fn qkeras_convolutions_and_pools_are_exact() {
    check("qkeras/images", exactly);
}

#[test]
fn pruned_layers_are_exact() {
    check("qkeras/pruned", exactly);
}

#[test]
fn qkeras_float_steps_are_close() {
    check("qkeras/inexact", within_single_precision);
}

#[test]
fn hgq_is_exact() {
    check("hgq/", exactly);
}

#[test]
fn particle_layers_are_close() {
    check("particles/", within_single_precision);
}

#[test]
fn qkeras_features_that_are_not_reproduced_are_named() {
    for (name, expected) in [
        ("folded", "(QConv2DBatchnorm): this kind of layer is not supported"),
        ("ulaw", "the quantiser \"quantized_ulaw\" is not supported"),
        ("stochastic", "kernel_quantizer: the quantiser \"stochastic_ternary\""),
        ("sigmoid", "`use_sigmoid`"),
        ("fitted_activation", "an `alpha` of \"auto\" is supported on weights alone"),
    ] {
        assert_refused(&bytes(&format!("qkeras/refused_{name}.h5.gz")), expected);
    }
    let renamed = edited("qkeras/pruned_2.h5.gz", "\"QConv1D\"", "\"QNovelD\"");
    assert_refused(&renamed, "(PruneLowMagnitude): this kind of layer is not supported");
    assert_settings_refused(
        "qkeras/kernels_3.keras.gz",
        &[
            ["class_name", "\"ternary\"", "\"novel\"", "the quantiser \"novel\""],
            ["alpha", "\"auto_po2\"", "\"novel\"", "the `alpha` \"novel\""],
            ["alpha", "0.25", "[0.25, 1, 1]", "a list as its `alpha`"],
            ["qnoise_factor", "1.0", "0.5", "`qnoise_factor`"],
            ["post_training_scale", "null", "[2.0]", "`post_training_scale`"],
            ["kernel_pruner", "null", "{}", "`kernel_pruner`"],
            ["keep_negative", "true", "true, \"novel\": 1", "`novel`"],
        ],
    );
    let code = edited("qkeras/activations_2.h5.gz", "_bits(4,1,1)", "_bits(4,f())");
    assert_refused(&code, "are not plain numbers and texts");
}

#[test]
fn hgq_features_that_are_not_reproduced_are_named() {
    for (name, expected) in [
        ("recurrent", "(QSimpleRNN): this kind of layer is not supported"),
        ("sign_magnitude", "\"WRAP_SM\""),
        ("scaler", "(Quantizer): a `scaler` of 3"),
        ("unstable", "a softmax that is not `stable` needs `enable_iq`"),
    ] {
        assert_refused(&bytes(&format!("hgq/refused_{name}.keras.gz")), expected);
    }
    assert_settings_refused(
        "hgq/modes.keras.gz",
        &[
            ["q_type", "\"kif\"", "\"float\"", "the `q_type` \"float\""],
            ["round_mode", "\"TRN\"", "\"NOVEL\"", "\"NOVEL\""],
            ["affine", "null", "[2, 1]", "`affine`"],
            ["qnoise_factor", "null", "0.5", "`qnoise_factor`"],
        ],
    );
    assert_settings_refused(
        "hgq/attention.keras.gz",
        &[
            ["fuse", "\"none\"", "\"qkv\"", "`fuse`"],
            ["stable_softmax", "true", "false", "`stable_softmax`"],
            ["share_kv_proj", "false", "true", "`share_kv_proj`"],
            ["lin_kv_proj_mode", "\"dense\"", "\"dense_t\"", "`lin_kv_proj_mode` \"dense_t\""],
        ],
    );
}

#[test]
fn particle_features_that_are_not_reproduced_are_named() {
    for (name, expected) in [
        ("causal", "(MultiHeadAttention): its `use_causal_mask`"),
        ("masked_steps", "it shows what attention gives for a masked step"),
        ("cosine", "(Dot): its `normalize`"),
        ("joined_masks", "(Concatenate): it is given a mask"),
    ] {
        assert_refused(&bytes(&format!("particles/refused_{name}.keras.gz")), expected);
    }
}
