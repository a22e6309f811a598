//! Splits text into rows and cells, and reads a cell as a number.

use std::borrow::Cow;

/// How people and programs write a missing value, besides `NaN`.
const MISSING: [&str; 8] = ["", "NA", "N/A", "#N/A", "<NA>", "null", "None", "?"];

/// How a file is punctuated.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    /// A space stands for any run of spaces.
    pub delimiter: u8,
    /// `\n`, in which case a `\r` before it is padding, or else `\r`.
    pub newline: u8,
    pub decimal_comma: bool,
}

/// One cell, without its padding and quotes.
pub(super) struct Cell<'a> {
    pub text: Cow<'a, [u8]>,
    pub quoted: bool,
    pub ends_row: bool,
}

impl Dialect {
    pub fn count_lines(self, text: &[u8]) -> u64 {
        memchr::memchr_iter(self.newline, text).count() as u64
    }

    /// Takes one cell off `rest`. `None` means that its quotes do not enclose it.
    pub fn take_cell<'a>(self, rest: &mut &'a [u8]) -> Option<Cell<'a>> {
        *rest = self.skip_padding(rest);
        let quoted = rest.first() == Some(&b'"');
        let text = if quoted {
            let close = closing_quote(rest, 0)?;
            let inside = &rest[1..close];
            *rest = &rest[close + 1..];
            unescape(inside.trim_ascii())
        } else {
            // The space in a comment's "# " does not end a cell.
            let skip = if rest.starts_with(b"# ") { 2 } else { 0 };
            let end = rest[skip..]
                .iter()
                .position(|&byte| byte == self.delimiter || byte == self.newline);
            let end = end.map(|end| end + skip);
            let (text, after) = rest.split_at(end.unwrap_or(rest.len()));
            *rest = after;
            text.trim_ascii().into()
        };
        let after = self.skip_padding(rest);
        let (ends_row, after) = match after.split_first() {
            None => (true, after),
            Some((&byte, after)) if byte == self.newline => (true, after),
            Some((&byte, after)) if byte == self.delimiter => (false, after),
            Some(_) if self.delimiter == b' ' => (false, after),
            Some(_) => return None,
        };
        *rest = after;
        Some(Cell { text, quoted, ends_row })
    }

    fn is_padding(self, byte: u8) -> bool {
        byte == b' '
            || matches!(byte, b'\t' | b'\r') && byte != self.delimiter && byte != self.newline
    }

    fn skip_padding(self, text: &[u8]) -> &[u8] {
        &text[text.iter().take_while(|&&byte| self.is_padding(byte)).count()..]
    }

    /// The end of a whole row of `text`: the first past `target`, or else the last.
    pub fn row_end_near(self, text: &[u8], target: usize) -> Option<usize> {
        let (mut start, mut last) = (0, None);
        loop {
            // Look between quoted cells, and no further than the first line end past the target.
            let from = target.clamp(start, text.len());
            let stop = memchr::memchr2(self.newline, b'"', &text[from..]).map(|at| from + at + 1);
            let stretch = &text[start..stop.unwrap_or(text.len())];
            let quote = memchr::memchr(b'"', stretch);
            let unquoted = &stretch[..quote.unwrap_or(stretch.len())];
            last = memchr::memrchr(self.newline, unquoted).map(|at| start + at + 1).or(last);
            let Some(quote) = quote.map(|at| start + at) else { return last };
            if !self.starts_cell(&text[..quote]) {
                start = quote + 1;
            } else if let Some(close) = closing_quote(text, quote) {
                start = close + 1;
            } else {
                return last;
            }
        }
    }

    /// Whether a cell starts after `before`. A quote anywhere else is an ordinary character.
    fn starts_cell(self, before: &[u8]) -> bool {
        let last = before.iter().rfind(|&&byte| byte == self.delimiter || !self.is_padding(byte));
        last.is_none_or(|&byte| byte == self.delimiter || byte == self.newline)
    }

    /// A cell as a number, which is NaN for a missing value. `None` means that it is text.
    pub fn number(self, cell: &[u8]) -> Option<f64> {
        let (ours, other) = if self.decimal_comma { (b',', b'.') } else { (b'.', b',') };
        if cell.contains(&other) {
            return None;
        }
        let mut copy = [0; 32];
        if let Some(copy) = copy.get_mut(..cell.len()) {
            copy.iter_mut().zip(cell).for_each(|(to, &b)| *to = if b == ours { b'.' } else { b });
            if let Ok(number) = fast_float2::parse(copy) {
                return Some(number);
            }
        }
        spelt_number(std::str::from_utf8(cell).ok()?.trim())
    }
}

/// The rarer spellings of a number.
fn spelt_number(text: &str) -> Option<f64> {
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    if MISSING.into_iter().any(is) {
        Some(f64::NAN)
    } else if is("true") || is("false") {
        Some(f64::from(is("true")))
    } else {
        text.replace('\u{2212}', "-").replace(',', ".").parse().ok()
    }
}

/// The quote that closes the one at `open`. Two in a row stand for one.
fn closing_quote(text: &[u8], open: usize) -> Option<usize> {
    let mut from = open + 1;
    loop {
        let quote = from + memchr::memchr(b'"', &text[from..])?;
        if text.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

fn unescape(inside: &[u8]) -> Cow<'_, [u8]> {
    if !inside.contains(&b'"') {
        return inside.into();
    }
    let mut is_second = true;
    let keep = |&byte: &u8| {
        is_second ^= byte == b'"';
        byte != b'"' || is_second
    };
    inside.iter().copied().filter(keep).collect()
}
