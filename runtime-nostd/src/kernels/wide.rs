//! Dense layers and convolutions whose values or weights need more than 16 bits.

use super::isa::{INTS, Isa};
use super::memory::{Memory, Region, Store};
use super::number::Word;
use super::schedule::Step;
use super::slices::{part, rows_mut, take};

/// Applies filters at each position of an image, with no bias. A dense layer has one position.
pub struct WideDense<S: Store> {
    /// The image that is read, with its padding.
    pub input: Region,
    /// The image that is written.
    pub output: Region,
    /// The number of events side by side: 1, or a multiple of [`INTS`].
    pub lanes: usize,
    /// The number of filters.
    pub filters: usize,
    /// The first element of each position.
    pub origins: S::List<u32>,
    /// The first element, counted from there, of each span of adjacent ones that a filter reads.
    pub spans: S::List<u32>,
    /// The elements in a span.
    pub span: usize,
    /// Each filter's weights in turn.
    pub weights: S::List<i32>,
}

impl<S: Store> Step<S::Word> for WideDense<S> {
    #[inline(always)]
    fn run<I: Isa>(&self, _: I, memory: &mut Memory<S::Word>) -> Option<()> {
        let (input, output, _) = memory.open(self.input, self.output)?;
        let lanes = self.lanes;
        let mut results = rows_mut(output, lanes);
        for &origin in self.origins.iter() {
            let mut weights = &*self.weights;
            for sums in results.by_ref().take(self.filters) {
                sums.fill(0.into());
                for &start in self.spans.iter() {
                    let (start, len) = (origin as usize + start as usize, self.span);
                    let values = part(input, start * lanes, len * lanes)?;
                    add_products(sums, values, take(&mut weights, len)?)?;
                }
            }
        }
        Some(())
    }
}

#[inline(always)]
fn add_products<W: Word>(sums: &mut [W], values: &[W], weights: &[i32]) -> Option<()> {
    if let [sum] = sums {
        let products = values.iter().zip(weights).map(|(x, &weight)| x.times(weight.into()));
        *sum = products.fold(*sum, W::plus);
        return Some(());
    }
    let (sums, values) = (sums.as_chunks_mut::<INTS>().0, values.as_chunks::<INTS>().0);
    let vectors = sums.len();
    for (vector, stored) in sums.iter_mut().enumerate() {
        let mut sums = *stored;
        for (element, &weight) in weights.iter().enumerate() {
            for (sum, x) in sums.iter_mut().zip(values.get(element * vectors + vector)?) {
                *sum = sum.plus(x.times(weight.into()));
            }
        }
        *stored = sums;
    }
    Some(())
}
