//! How a message names an option without knowing who reads it.
//!
//! The library writes `[[max_latency]]` or `[[missing=none]]`. The command line words those as
//! `--max-latency` and `--missing none`, and Python as `max_latency=` and `missing="none"`.

/// An option that a message names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hint<'a> {
    /// Its name, with `_` between words.
    pub option: &'a str,
    /// The value that is suggested, or that was given.
    pub value: Option<&'a str>,
}

impl Hint<'_> {
    /// As on the command line.
    pub fn as_flag(self) -> String {
        let value = self.value.map(|value| format!(" {value}")).unwrap_or_default();
        format!("--{}{value}", self.option.replace('_', "-"))
    }

    /// As a field of an options struct.
    pub fn as_field(self) -> String {
        let value = self.value.map(|value| format!(": {value}")).unwrap_or_default();
        format!("`{}{value}`", self.option)
    }
}

/// The text, with each hint as `style` words it.
pub fn word<'a>(text: &'a str, style: impl Fn(Hint<'a>) -> String) -> String {
    parts(text)
        .map(|(plain, hint)| plain.to_owned() + &hint.map(&style).unwrap_or_default())
        .collect()
}

/// Each stretch of plain text, and the hint that follows it.
pub(crate) fn parts(text: &str) -> impl Iterator<Item = (&str, Option<Hint<'_>>)> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let found =
            text.match_indices("[[").find_map(|(at, _)| Some((at, parse(&text[at + 2..])?)));
        let Some((at, (hint, after))) = found else { return Some((text, None)) };
        rest = Some(after);
        Some((&text[..at], Some(hint)))
    })
}

/// The hint that a text starts with, and what follows its closing brackets.
fn parse(text: &str) -> Option<(Hint<'_>, &str)> {
    let name_end = text.find(|c| !matches!(c, 'a'..='z' | '0'..='9' | '_'))?;
    let (option, rest) = text.split_at(name_end);
    option.strip_prefix(|c: char| c.is_ascii_lowercase())?;
    let (value, after) = match rest.strip_prefix('=') {
        Some(rest) => rest.split_once("]]").map(|(value, after)| (Some(value), after))?,
        None => (None, rest.strip_prefix("]]")?),
    };
    Some((Hint { option, value }, after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hints_are_worded_and_other_brackets_are_left() {
        let text = "x[[1, 2]] [[A]]: give [[missing=-999]] or [[max_latency]], not [[";
        let expected = "x[[1, 2]] [[A]]: give --missing -999 or --max-latency, not [[";
        assert_eq!(word(text, Hint::as_flag), expected);
        assert_eq!(word("[[rate=5kHz]]", Hint::as_field), "`rate: 5kHz`");
    }
}
