//! Writes pattern files, with the spacing that CMSSW's readers need.

use std::fmt::{Result, Write};

use super::{Layout, Pattern};

const EMP_METADATA: &str =
    "Metadata: (strobe,) start of orbit, start of packet, end of packet, valid";

impl Pattern {
    /// The file. Each run of valid frames is a packet. EMP files carry `id`, which is one line.
    pub fn to_text(&self, layout: Layout, id: &str) -> String {
        let mut text = String::new();
        let written = match layout {
            Layout::Emp => self.write_emp(&mut text, id),
            Layout::EmpV1 => self.write_emp_v1(&mut text, id),
            Layout::Apx => self.write_apx(&mut text),
        };
        written.expect("writing to a string cannot fail");
        text
    }

    /// Whether a frame is the first of its packet, and whether it is the last.
    fn packet_ends(&self, clock: usize, column: usize) -> [bool; 2] {
        let valid =
            |clock: usize| self.clocks.get(clock).is_some_and(|frames| frames[column].valid);
        [clock.wrapping_sub(1), clock + 1].map(|neighbour| valid(clock) && !valid(neighbour))
    }

    fn write_emp(&self, text: &mut String, id: &str) -> Result {
        write!(text, "ID: {id}\n{EMP_METADATA}\n\n      Link  ")?;
        self.links.iter().try_for_each(|link| write!(text, "{:12}{link:03}{:8}", "", ""))?;
        let mut has_started = vec![false; self.links.len()];
        for (clock, frames) in self.clocks.iter().enumerate() {
            write!(text, "\nFrame {clock:04}  ")?;
            for (column, frame) in frames.iter().enumerate() {
                let [start, end] = self.packet_ends(clock, column);
                let orbit = start && !std::mem::replace(&mut has_started[column], true);
                let [orbit, start, end, valid] = [orbit, start, end, frame.valid].map(u8::from);
                write!(text, "  {orbit}{start}{end}{valid} {:016x}", frame.data)?;
            }
        }
        writeln!(text)
    }

    fn write_emp_v1(&self, text: &mut String, id: &str) -> Result {
        write!(text, "Board {id}\n Quad/Chan :")?;
        self.links
            .iter()
            .try_for_each(|link| write!(text, "{:9}q{:02}c{}{:7}", "", link / 4, link % 4, ""))?;
        write!(text, "\n      Link :")?;
        self.links.iter().try_for_each(|link| write!(text, "{:10}{link:03}{:8}", "", ""))?;
        for (clock, frames) in self.clocks.iter().enumerate() {
            write!(text, "\nFrame {clock:04} :")?;
            for frame in frames {
                write!(text, "   {}v{:016x}", u8::from(frame.valid), frame.data)?;
            }
        }
        writeln!(text)
    }

    fn write_apx(&self, text: &mut String) -> Result {
        write!(text, "#Sideband ON\n#LinkLabel")?;
        self.links.iter().try_for_each(|link| write!(text, "{:16}LINK_{link:02}{:4}", "", ""))?;
        write!(text, "\n#BeginData")?;
        for (clock, frames) in self.clocks.iter().enumerate() {
            write!(text, "\n{clock:#06x}")?;
            for (column, frame) in frames.iter().enumerate() {
                let [start, end] = self.packet_ends(clock, column).map(u8::from);
                let sideband = u8::from(frame.valid) | start << 1 | end << 3;
                write!(text, "    {sideband:#04x} {:#018x}", frame.data)?;
            }
        }
        writeln!(text)
    }
}
