//! Tells a file's format from its content, and names the formats that are refused.

use std::collections::HashMap;

use serde::de::IgnoredAny;

use super::python_json;
use crate::Result;

pub(super) const GZIP: &[u8] = b"\x1f\x8b";
pub(super) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub(super) enum Kind {
    Trigsmith,
    XgboostJson,
    XgboostBinary,
    Lightgbm,
    Onnx,
    Tmva,
    Conifer,
    KerasArchive,
    KerasHdf5,
    KerasJson,
}

const PICKLE: &str = "a Python pickle, and loading one would run code: export ONNX (skl2onnx, \
    torch.onnx.export) or use the framework's own `save_model`";
const OLD_XGBOOST: &str = "XGBoost's old binary format: load it in XGBoost 2 or older, and save \
    it as .json";
const XGBOOST_DUMP: &str = "an XGBoost dump, which lacks the base score and objective: use \
    `save_model`";
const COMPRESSED: &str = "compressed with something other than gzip: unpack it first. A \
    compressed joblib file is a pickle: export ONNX";
const UNKNOWN: &str = "not a model of a known format. trigsmith reads its own files, XGBoost, \
    LightGBM, ONNX, QONNX, Keras, TMVA and conifer";

/// A signature, where in the file it lies, and what such a file is.
const REFUSED: &[(&[u8], usize, &str)] = &[
    (b"\x80\x02", 0, PICKLE),
    (b"\x80\x03", 0, PICKLE),
    (b"\x80\x04", 0, PICKLE),
    (b"\x80\x05", 0, PICKLE),
    (b"binf", 0, OLD_XGBOOST),
    (b"booster[0]", 0, XGBOOST_DUMP),
    (b"TFL3", 4, "a TensorFlow Lite model: give the Keras file, or export ONNX"),
    (b"\x08\x01\x12", 0, "a TensorFlow SavedModel: save it as .keras, or export ONNX (tf2onnx)"),
    (b"\0\0\0\0{\"", 4, "a safetensors file, which has weights and no graph: export ONNX"),
    (b"CBM1", 0, "a CatBoost model: save it with format=\"onnx\""),
    (b"root\0", 0, "a ROOT file: give TMVA's weights XML as the model, and events with [[data]]"),
    (b"// Class: Read", 0, "TMVA's C++ class: give the .weights.xml beside it"),
    (b"version https://git-lfs", 0, "a Git LFS pointer, not the model: run `git lfs pull`"),
    (b"<!DOCTYPE html", 0, "a web page, not a model: download the raw file"),
    (b"BZh", 0, COMPRESSED),
    (b"\xfd7zXZ", 0, COMPRESSED),
    (b"\x28\xb5\x2f\xfd", 0, COMPRESSED),
    (b"\x78\x5e", 0, COMPRESSED),
    (b"\x78\x9c", 0, COMPRESSED),
];

pub(super) fn kind(bytes: &[u8]) -> Result<Kind> {
    let text = bytes.trim_ascii_start();
    let starts = |signature: &[u8]| text.starts_with(signature);
    Ok(match text {
        [] => invalid!("the file is empty"),
        [b'{', b'L' | b'l' | b'I' | b'i' | b'U', ..] => Kind::XgboostBinary,
        [b'{', b'"' | b'}' | b' ' | b'\t' | b'\r' | b'\n', ..] => json_kind(bytes)?,
        [0x08, 3..=63, ..] => Kind::Onnx,
        _ if text.split(|byte| b"\r\n".contains(byte)).next().map(<[u8]>::trim_ascii)
            == Some(b"tree") =>
        {
            Kind::Lightgbm
        }
        _ if starts(b"<?xml") || starts(b"<MethodSetup") => Kind::Tmva,
        _ if starts(b"PK\x03\x04") => Kind::KerasArchive,
        _ if starts(b"\x89HDF") => Kind::KerasHdf5,
        _ => unsupported!("this is {}", describe(text)),
    })
}

fn describe(bytes: &[u8]) -> &'static str {
    let signed = |(signature, at, _): &&(&[u8], usize, &str)| {
        bytes.get(*at..).is_some_and(|rest| rest.starts_with(signature))
    };
    let mentions =
        |word: &[u8]| bytes[..bytes.len().min(512)].windows(word.len()).any(|w| w == word);
    match REFUSED.iter().find(signed) {
        Some((.., what)) => what,
        None if mentions(b"\0gbtree") => OLD_XGBOOST,
        None if mentions(b"\"nodeid\"") => XGBOOST_DUMP,
        None if mentions(b"\x0bPlaceholder") => "a TensorFlow graph: export ONNX (tf2onnx)",
        None => UNKNOWN,
    }
}

fn json_kind(bytes: &[u8]) -> Result<Kind> {
    let keys: HashMap<String, IgnoredAny> = python_json::parse(bytes, "JSON")?;
    let has = |key| keys.contains_key(key);
    Ok(if has("learner") {
        Kind::XgboostJson
    } else if has("format") && has("content") {
        Kind::Trigsmith
    } else if has("trees") && has("init_predict") {
        Kind::Conifer
    } else if has("class_name") && has("config") {
        Kind::KerasJson
    } else if has("tree_info") {
        unsupported!("this is a LightGBM dump: use `save_model`, which writes text")
    } else if has("oblivious_trees") {
        unsupported!("this is a CatBoost model: save it with format=\"onnx\"")
    } else {
        unsupported!("this JSON file is {UNKNOWN}")
    })
}
