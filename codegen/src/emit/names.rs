//! The only ways in which users' text enters generated code.

use crate::{Error, Result};

/// Words that Rust, C++, SystemVerilog or VHDL keeps for itself, and the names of the ports.
const RESERVED: &str = include_str!("reserved_words.txt");
/// What the C library's headers and AMD's declare or define, which a namespace cannot be called.
const C_GLOBALS: &str = include_str!("c_globals.txt");
const MAX_LENGTH: usize = 64;

/// Refuses a design name that is not a free identifier in every language.
pub fn check(name: &str) -> Result<()> {
    let suggestion = clean(name);
    if suggestion == name {
        return Ok(());
    }
    let cause = if is_reserved(name) {
        "is a reserved word in Rust, C++, Verilog or VHDL".into()
    } else {
        format!(
            "must start with a letter, and be at most {MAX_LENGTH} letters and digits with single underscores between them"
        )
    };
    Err(Error::invalid(format!("the name {name:?} {cause}; try [[name={suggestion}]]")))
}

/// A design's namespace in C++: its name, unless the C library has that, as with `size_t`.
pub fn namespace(name: &str) -> String {
    let is_taken = C_GLOBALS.split_whitespace().any(|word| word == name);
    format!("{}{name}", if is_taken { "model_" } else { "" })
}

/// The nearest design name to any text.
pub fn clean(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("_");
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || is_reserved(&name) {
        name.insert_str(0, "model_");
    }
    name.truncate(MAX_LENGTH);
    name.trim_end_matches('_').into()
}

/// Any text as a quoted, one-line ASCII string that means nothing in a comment of any language,
/// Markdown and Tcl included. Other characters are written `%XX`, byte by byte.
pub fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b" _.,+-=()".contains(&byte) => {
            char::from(byte).into()
        }
        _ => format!("%{byte:02X}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

fn is_reserved(name: &str) -> bool {
    RESERVED.split_whitespace().any(|word| word.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_cleans_to_a_name_that_is_accepted() {
        let long = "a_".repeat(100);
        for (text, expected) in [
            ("xgb_v1.0", "xgb_v1_0"),
            ("2jets", "model_2jets"),
            ("Entity", "model_Entity"),
            ("ηφ", "model"),
            ("a__b_", "a_b"),
            (&long, &long[..63]),
        ] {
            assert_eq!(clean(text), expected);
            assert!(check(text).is_err() && check(expected).is_ok(), "{text}");
        }
    }

    #[test]
    fn quoted_text_cannot_end_a_comment() {
        assert_eq!(quoted("a */\n\\η"), "\"a %2A%2F%0A%5C%CE%B7\"");
    }
}
