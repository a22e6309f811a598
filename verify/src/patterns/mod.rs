//! Pattern files for board tests: one row per clock, and one 64-bit word per link.

mod bus;
mod compare;
mod read;
mod write;

pub use self::bus::Bus;
pub use self::compare::{Comparison, Fault, compare};

/// The layouts of a pattern file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Layout {
    /// The EMP framework's, which CMSSW calls EMPv2.
    #[default]
    Emp,
    /// The EMP framework's older one, which CMSSW calls EMPv1.
    EmpV1,
    /// The APx boards', with the sideband on.
    Apx,
}

/// What some links carry, clock by clock.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// The links' numbers.
    pub links: Vec<usize>,
    /// For each clock, each link's frame.
    pub clocks: Vec<Vec<Frame>>,
    /// Whether frames say if they are valid. In an APx file with no sideband, all count as valid.
    pub has_flags: bool,
}

/// What one link carries in one clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// The word.
    pub data: u64,
    /// Whether the word is valid, and strobed.
    pub valid: bool,
}

impl Pattern {
    /// The first clock at which a link says that it is valid.
    pub fn first_valid(&self) -> Option<usize> {
        self.clocks
            .iter()
            .position(|frames| self.has_flags && frames.iter().any(|frame| frame.valid))
    }

    /// The same clocks of only these links, or else the first of them that is absent.
    pub fn select(&self, links: &[usize]) -> Result<Pattern, usize> {
        let column = |&link: &usize| self.links.iter().position(|&other| other == link).ok_or(link);
        let columns: Vec<usize> = links.iter().map(column).collect::<Result<_, _>>()?;
        let pick = |frames: &Vec<Frame>| columns.iter().map(|&column| frames[column]).collect();
        let clocks = self.clocks.iter().map(pick).collect();
        Ok(Pattern { links: links.to_vec(), clocks, has_flags: self.has_flags })
    }
}
