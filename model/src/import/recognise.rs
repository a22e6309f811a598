//! Tells a file's format from its content, and names the formats that are refused.

use std::collections::HashMap;

use serde::de::IgnoredAny;

use super::python_json;
use crate::Result;

pub(super) const GZIP: &[u8] = b"\x1f\x8b";

pub(super) enum Kind {
    Trigsmith,
    XgboostJson,
    XgboostBinary,
    Lightgbm,
    Onnx,
}

pub(super) fn kind(bytes: &[u8]) -> Result<Kind> {
    Ok(match bytes.trim_ascii_start() {
        [] => invalid!("the file is empty"),
        [b'{', b'L' | b'l' | b'I' | b'i' | b'U', ..] => Kind::XgboostBinary,
        [b'{', ..] => json_kind(bytes)?,
        [b't', b'r', b'e', b'e', b'\n' | b'\r', ..] => Kind::Lightgbm,
        [0x08, 1..=63, ..] => Kind::Onnx,
        _ => unsupported!("this is not a model file of a known format"),
    })
}

fn json_kind(bytes: &[u8]) -> Result<Kind> {
    let keys: HashMap<String, IgnoredAny> = python_json::parse(bytes, "JSON")?;
    let has = |key| keys.contains_key(key);
    Ok(if has("learner") {
        Kind::XgboostJson
    } else if has("format") && has("content") {
        Kind::Trigsmith
    } else {
        unsupported!("this JSON file is not a model of a known format")
    })
}
