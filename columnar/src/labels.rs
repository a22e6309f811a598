//! Labels, which are numbers or text, and the classes that they name.

use std::collections::HashMap;
use std::sync::Arc;

/// A label for each row. `true` and `false` are read as 1 and 0.
#[derive(Clone, Debug, PartialEq)]
pub enum Labels {
    /// Every label is a number.
    Numbers(Vec<f64>),
    /// Some label is not a number.
    Text(Vec<Arc<str>>),
}

impl Default for Labels {
    fn default() -> Self {
        Self::Numbers(Vec::new())
    }
}

/// Labels as classes.
#[derive(Clone, Debug, PartialEq)]
pub struct Classes {
    /// The distinct labels: numbers in rising order, text in alphabetical order.
    pub names: Vec<String>,
    /// Each row's index in `names`.
    pub indices: Vec<u32>,
}

impl Labels {
    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Text(texts) => texts.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A row's label as [`Classes::names`] spells it: 1.0 is `1`.
    pub fn text(&self, row: usize) -> String {
        match self {
            Self::Numbers(numbers) => number_text(numbers[row]),
            Self::Text(texts) => texts[row].to_string(),
        }
    }

    /// The distinct labels, and which of them each row has.
    pub fn classes(&self) -> Classes {
        match self {
            Self::Numbers(numbers) => classify(
                numbers.iter().map(|number| (number + 0.0).to_bits()),
                |a, b| f64::from_bits(*a).total_cmp(&f64::from_bits(*b)),
                |bits| number_text(f64::from_bits(bits)),
            ),
            Self::Text(texts) => {
                classify(texts.iter().map(|text| &**text), Ord::cmp, str::to_string)
            }
        }
    }

    /// Adds a label that is a number.
    pub fn push_number(&mut self, number: f64) {
        match self {
            Self::Numbers(numbers) => numbers.push(number),
            Self::Text(_) => self.push_text(&number_text(number)),
        }
    }

    /// Adds a label that is not a number.
    pub fn push_text(&mut self, text: &str) {
        let mut texts = std::mem::take(self).into_text();
        // There are few classes, so a recent row nearly always has the text to share.
        let shared = texts.iter().rev().take(16).find(|recent| &***recent == text).cloned();
        texts.push(shared.unwrap_or_else(|| text.into()));
        *self = Self::Text(texts);
    }

    /// The first row that has no label.
    pub fn first_missing(&self) -> Option<usize> {
        match self {
            Self::Numbers(numbers) => numbers.iter().position(|number| !number.is_finite()),
            Self::Text(texts) => texts.iter().position(|text| text.is_empty()),
        }
    }

    /// Adds more rows' labels.
    pub fn append(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::Numbers(numbers), Self::Numbers(more)) => numbers.extend(more),
            (_, other) => {
                let mut texts = std::mem::take(self).into_text();
                texts.extend(other.into_text());
                *self = Self::Text(texts);
            }
        }
    }

    fn into_text(self) -> Vec<Arc<str>> {
        match self {
            Self::Numbers(numbers) => numbers.into_iter().map(|n| number_text(n).into()).collect(),
            Self::Text(texts) => texts,
        }
    }
}

/// A number as a label. Adding zero turns -0 into 0; what is not finite is missing, so empty.
fn number_text(number: f64) -> String {
    if number.is_finite() { (number + 0.0).to_string() } else { String::new() }
}

fn classify<K: Copy + Eq + std::hash::Hash>(
    keys: impl Iterator<Item = K>,
    order: impl Fn(&K, &K) -> std::cmp::Ordering,
    name: impl Fn(K) -> String,
) -> Classes {
    let (mut seen, mut places) = (Vec::new(), HashMap::new());
    let place = |key: K| {
        // Looking through a few classes is much faster than hashing.
        let among_first = seen.iter().take(8).position(|known| *known == key);
        among_first.unwrap_or_else(|| {
            *places.entry(key).or_insert_with(|| {
                seen.push(key);
                seen.len() - 1
            })
        }) as u32
    };
    let mut indices: Vec<u32> = keys.map(place).collect();
    let mut sorted: Vec<_> = seen.into_iter().enumerate().collect();
    sorted.sort_by(|a, b| order(&a.1, &b.1));
    let mut ranks = vec![0; sorted.len()];
    sorted.iter().zip(0..).for_each(|((place, _), rank)| ranks[*place] = rank);
    indices.iter_mut().for_each(|index| *index = ranks[*index as usize]);
    Classes { indices, names: sorted.into_iter().map(|(_, key)| name(key)).collect() }
}
