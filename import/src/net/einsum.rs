//! Sums of products in Einstein's notation, for weights and for two activations.

use super::{Net, Reduction, Tensor};
use crate::Result;

/// The letters of the axes of two operands and of their result.
pub struct Equation(pub [Vec<char>; 3]);

impl Equation {
    /// Reads a text such as `...ab,bc->...ac`, for operands of these ranks.
    pub fn parse(text: &str, ranks: [usize; 2]) -> Result<Self> {
        let text = text.replace(' ', "");
        let terms = text.split_once("->").and_then(|(from, to)| Some((from.split_once(',')?, to)));
        let Some(((left, right), result)) = terms else {
            unsupported!("the equation {text:?} must have two operands and a result");
        };
        let elided = |term: &str, rank: usize| {
            if term.contains("...") { (rank + 3).saturating_sub(term.len()) } else { 0 }
        };
        let counts = [elided(left, ranks[0]), elided(right, ranks[1])];
        let spell = |term: &str, count: usize| {
            term.replace("...", &"76543210"[8 - count.min(8)..]).chars().collect::<Vec<_>>()
        };
        let letters = [
            spell(left, counts[0]),
            spell(right, counts[1]),
            spell(result, counts[0].max(counts[1])),
        ];
        let repeats = |term: &Vec<char>| (1..term.len()).any(|at| term[..at].contains(&term[at]));
        let is_known = |letter| letters[0].contains(letter) || letters[1].contains(letter);
        if [letters[0].len(), letters[1].len()] != ranks
            || letters.iter().any(repeats)
            || !letters[2].iter().all(is_known)
        {
            unsupported!("the equation {text:?} does not fit operands of {ranks:?} axes");
        }
        Ok(Equation(letters))
    }
}

impl Net {
    pub fn einsum(&mut self, equation: &Equation, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        let Equation([a, b, result]) = equation;
        if left.is_constant() && !right.is_constant() {
            return self.einsum(&Equation([b.clone(), a.clone(), result.clone()]), right, left);
        }
        let size = |letter: &char| {
            let sizes = a.iter().zip(left.shape()).chain(b.iter().zip(right.shape()));
            sizes.filter(|(own, _)| *own == letter).map(|(_, size)| *size).max().unwrap_or(1)
        };
        // The result's axes that both have, that the left alone has, and the right; and the rest.
        let kept = |has: [bool; 2]| -> Vec<char> {
            result.iter().copied().filter(|l| [a.contains(l), b.contains(l)] == has).collect()
        };
        let [shared, rows, columns] = [[true, true], [true, false], [false, true]].map(kept);
        let only_right = b.iter().filter(|letter| !a.contains(letter));
        let summed: Vec<char> =
            a.iter().chain(only_right).copied().filter(|l| !result.contains(l)).collect();
        let arranged = |x: &Tensor, own: &[char], free: &[char]| {
            let groups = [&shared[..], free, &summed];
            let wanted = groups.concat();
            let order = wanted.iter().filter_map(|letter| own.iter().position(|l| l == letter));
            let x = x.transpose(&order.collect::<Vec<_>>())?;
            let mut sizes = x.shape().iter().copied();
            let own_size = |l| own.contains(l).then(|| sizes.next()).flatten().unwrap_or(1);
            x.reshape(&wanted.iter().map(own_size).collect::<Vec<_>>())?
                .broadcast(&wanted.iter().map(size).collect::<Vec<_>>())?
                .reshape(&groups.map(|group| group.iter().map(size).product()))
        };
        let sums = self.products(&arranged(left, a, &rows)?, &arranged(right, b, &columns)?)?;
        let found = [shared, rows, columns].concat();
        let order = result.iter().filter_map(|letter| found.iter().position(|l| l == letter));
        sums.reshape(&found.iter().map(size).collect::<Vec<_>>())?
            .transpose(&order.collect::<Vec<_>>())
    }

    /// NumPy's `matmul`.
    pub fn matmul(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        let text = match (left.rank(), right.rank()) {
            (_, 1) => "...k,k->...",
            (1, _) => "k,...kj->...j",
            _ => "...ik,...kj->...ij",
        };
        self.einsum(&Equation::parse(text, [left.rank(), right.rank()])?, left, right)
    }

    /// For each of a stack of pairs of matrices, every row of one times every row of the other.
    fn products(&mut self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        let (&[stack, rows, terms], columns) = (left.shape(), right.shape()[1]) else {
            unreachable!("both are arranged on three axes")
        };
        if right.is_constant() {
            let layer = |at: i64| {
                let weights = right.select(0, at..=at)?.reshape(&[columns, terms])?;
                self.dense(&left.select(0, at..=at)?, &weights)
            };
            return Tensor::concat(&(0..stack as i64).map(layer).collect::<Result<Vec<_>>>()?, 0);
        }
        let left = left.reshape(&[stack, rows, 1, terms])?;
        let each = self.multiply(&left, &right.reshape(&[stack, 1, columns, terms])?)?;
        self.reduce(&each, &[3], false, Reduction::Sum)
    }
}
