//! Reads a pattern file of any layout, which its content tells.

use super::{Frame, Layout, Pattern};

type Read<T> = Result<T, String>;

impl Pattern {
    /// Reads a file. The error names the line.
    pub fn from_text(text: &str) -> Read<Pattern> {
        let mut reader = Reader::default();
        let text = text.trim_start_matches('\u{feff}');
        for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
            let words: Vec<&str> = line.split_whitespace().collect();
            reader.line(&words).map_err(|cause| format!("line {}: {cause}", index + 1))?;
        }
        let Reader { layout, links, clocks, sideband } = reader;
        if clocks.is_empty() {
            return Err("it has no frames; an EMP or APx pattern file is needed".into());
        }
        Ok(Pattern {
            links,
            clocks,
            has_flags: layout != Some(Layout::Apx) || sideband == Some(true),
        })
    }
}

#[derive(Default)]
struct Reader {
    /// Known from the line that names the links.
    layout: Option<Layout>,
    links: Vec<usize>,
    clocks: Vec<Vec<Frame>>,
    /// Known from an APx file's header, or else from its first row.
    sideband: Option<bool>,
}

impl Reader {
    fn line(&mut self, words: &[&str]) -> Read<()> {
        match (self.layout, words) {
            (None, ["#Sideband", state]) => self.sideband = Some(*state == "ON"),
            (None, ["#LinkLabel", labels @ ..]) => self.name_links(Layout::Apx, "LINK_", labels)?,
            (None, ["Link", ":", labels @ ..]) => self.name_links(Layout::EmpV1, "", labels)?,
            (None, ["Link", labels @ ..]) => self.name_links(Layout::Emp, "", labels)?,
            (None, ["ID:" | "Id:" | "Metadata:" | "Board" | "Quad/Chan", ..]) | (_, []) => {}
            (_, [first, ..]) if first.starts_with('#') => {}
            (None, _) => return Err("this is not the header of an EMP or APx pattern file".into()),
            (Some(Layout::Emp), ["Frame", clock, rest @ ..]) => {
                self.row(clock.parse().ok(), rest, 2, emp_frame)?
            }
            (Some(Layout::EmpV1), ["Frame", clock, ":", rest @ ..]) => {
                self.row(clock.parse().ok(), rest, 1, emp_v1_frame)?
            }
            (Some(Layout::Apx), [clock, rest @ ..]) => {
                let sideband = *self.sideband.get_or_insert(rest.len() > self.links.len());
                self.row(prefixed_hex(clock), rest, 1 + usize::from(sideband), apx_frame)?;
            }
            _ => return Err("a row must start with `Frame` and its number".into()),
        }
        Ok(())
    }

    fn name_links(&mut self, layout: Layout, prefix: &str, labels: &[&str]) -> Read<()> {
        for label in labels {
            let link = label.strip_prefix(prefix).and_then(|number| number.parse().ok());
            self.links.push(link.ok_or_else(|| format!("{label:?} is not the name of a link"))?);
        }
        let mut sorted = self.links.clone();
        sorted.sort_unstable();
        if let Some(twice) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(format!("link {} is named twice", twice[0]));
        }
        self.layout = Some(layout);
        Ok(())
    }

    fn row(
        &mut self,
        clock: Option<u64>,
        words: &[&str],
        each: usize,
        frame: fn(&[&str]) -> Option<Frame>,
    ) -> Read<()> {
        let (due, links) = (self.clocks.len(), self.links.len());
        if clock != Some(due as u64) {
            return Err(format!("the row of clock {due} should come here"));
        }
        if words.len() != each * links {
            return Err(format!(
                "it has {} columns of frames, but its {links} links need {}",
                words.len(),
                each * links
            ));
        }
        let read = |(words, link): (&[&str], &usize)| {
            frame(words).ok_or_else(|| format!("link {link}: {:?} is not a frame", words.join(" ")))
        };
        self.clocks.push(words.chunks(each).zip(&self.links).map(read).collect::<Read<_>>()?);
        Ok(())
    }
}

/// `[strobe]{orbit}{start}{end}{valid} {data}`.
fn emp_frame(words: &[&str]) -> Option<Frame> {
    let flags = words[0].as_bytes();
    let well_formed = matches!(flags.len(), 4 | 5) && flags.iter().all(|flag| b"01".contains(flag));
    let valid = flags.ends_with(b"1") && (flags.len() == 4 || flags[0] == b'1');
    Some(Frame { data: emp_word(words[1]).filter(|_| well_formed)?, valid })
}

/// `[{strobe}s]{valid}v{data}`.
fn emp_v1_frame(words: &[&str]) -> Option<Frame> {
    let (flags, data) = words[0].split_once('v')?;
    let valid = match flags {
        "1" | "1s1" => true,
        "0" | "1s0" | "0s0" | "0s1" => false,
        _ => return None,
    };
    Some(Frame { data: emp_word(data)?, valid })
}

/// `[0x{sideband}] 0x{data}`.
fn apx_frame(words: &[&str]) -> Option<Frame> {
    let (data, sideband) = words.split_last()?;
    let sideband = sideband.first().map_or(Some(1), |sideband| prefixed_hex(sideband))?;
    Some(Frame { data: prefixed_hex(data)?, valid: sideband & 1 == 1 })
}

fn emp_word(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 16)
}

fn prefixed_hex(word: &str) -> Option<u64> {
    u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()
}
