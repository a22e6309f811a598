//! JSON as Python and XGBoost write it, with bare `NaN` and `Infinity`.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

use super::errors::because;
use crate::Result;

/// Infinity becomes the largest finite number, which is infinite again as an `f32`.
const STAND_INS: [(&[u8], &[u8]); 2] =
    [(b"NaN", b"null"), (b"Infinity", b"1.7976931348623157e308")];

/// Reads a document; `what` says what it should be.
pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T> {
    serde_json::from_slice(&standard(bytes)).map_err(because(format!("not a whole {what} file")))
}

fn standard(bytes: &[u8]) -> Cow<'_, [u8]> {
    let mut result = vec![];
    let (mut copied, mut at, mut quoted) = (0, 0, false);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => quoted = !quoted,
            b'\\' => at += 1,
            b'N' | b'I' if !quoted => {
                if let Some((word, other)) = STAND_INS.iter().find(|w| bytes[at..].starts_with(w.0))
                {
                    result.extend_from_slice(&bytes[copied..at]);
                    result.extend_from_slice(other);
                    copied = at + word.len();
                    at = copied - 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
    if copied == 0 {
        return Cow::Borrowed(bytes);
    }
    result.extend_from_slice(&bytes[copied..]);
    Cow::Owned(result)
}
