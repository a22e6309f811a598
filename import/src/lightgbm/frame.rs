//! A data frame's categories. The file lists them in the order of their columns, without saying
//! which columns those are, so that is worked out from the codes that each column had.

use serde_json::Value as Json;

use super::Block;
use crate::Result;
use crate::categories::{Columns, Stored};
use crate::python_json;

/// What the header says of one column.
struct Column {
    is_declared: bool,
    /// Its highest value, if all were whole and none negative. A constant column shows none.
    highest: Option<f64>,
    is_constant: bool,
}

impl Column {
    fn new(info: &str, is_declared: bool) -> Self {
        let is_listed = !info.starts_with('[') && info != "none";
        let values = info.trim_matches(['[', ']']).split(':').map(str::parse::<f64>);
        // A list of categories has -1 for the missing ones.
        let code = |x: f64| (x.fract() == 0.0 && (x >= 0.0 || is_listed)).then_some(x);
        let highest = values.map(|x| code(x.ok()?)).try_fold(0.0, |most, x| Some(x?.max(most)));
        Column { is_declared: is_declared || is_listed, highest, is_constant: info == "none" }
    }

    /// Whether it may have held the codes of so many categories. Unless `loosely`, an ordinary column
    /// that had only 0 and 1 is not taken for more than two, and a constant one for none.
    fn fits(&self, count: usize, loosely: bool) -> bool {
        let last = count as f64 - 1.0;
        match self.highest {
            Some(highest) => {
                highest <= last && (loosely || self.is_declared || highest >= last.min(2.0))
            }
            None => self.is_constant && (loosely || self.is_declared),
        }
    }
}

pub(super) fn store_categories(
    columns: &mut Columns,
    header: &Block,
    trailer: &str,
    notes: &mut Vec<String>,
) -> Result<()> {
    let line = |start| trailer.lines().find_map(|line: &str| line.strip_prefix(start));
    let lists = line("pandas_categorical:").unwrap_or("null").as_bytes();
    let lists: Option<Vec<Vec<Json>>> = python_json::parse(lists, "LightGBM")?;
    let lists = lists.unwrap_or_default();
    let declared = line("[categorical_feature: ").unwrap_or("").trim_end_matches(']').split(',');
    let declared: Vec<usize> = declared.filter_map(|word| word.parse().ok()).collect();
    let infos = header.words("feature_infos").enumerate();
    let seen: Vec<Column> =
        infos.map(|(at, info)| Column::new(info, declared.contains(&at))).collect();
    if lists.len().saturating_mul(seen.len()) > crate::limits::MAX_TENSOR_VALUES {
        unsupported!("it has too many columns of categories");
    }
    let counts: Vec<usize> = lists.iter().map(Vec::len).collect();
    let Some(owners) =
        [false, true].into_iter().find_map(|loosely| owners(&counts, &seen, loosely))
    else {
        invalid!("its `pandas_categorical` does not fit the columns of its `feature_infos`");
    };
    let stored = |list: usize| {
        let spelt = |item: &Json| item.as_str().map_or_else(|| item.to_string(), String::from);
        match lists[list].iter().map(Json::as_f64).collect() {
            Some(numbers) => Stored::Numbers(numbers),
            None => Stored::Text(lists[list].iter().map(spelt).collect()),
        }
    };
    for (feature, (column, owners)) in seen.iter().zip(owners).enumerate() {
        match owners[..] {
            [None] => {}
            [Some(list)] => columns.store(feature, stored(list), notes)?,
            _ if column.is_constant => {}
            _ => {
                let readings = owners.into_iter().map(|list| list.map(stored)).collect();
                let codes = column.highest.unwrap_or(0.0) as usize + 1;
                columns.store_any(feature, readings, (codes, column.is_declared), notes)?;
            }
        }
    }
    Ok(())
}

/// For each column, every list that it may have, with `None` for having none. The lists, of these
/// `counts`, go to columns in order.
fn owners(counts: &[usize], columns: &[Column], loosely: bool) -> Option<Vec<Vec<Option<usize>>>> {
    // How many lists can be placed before each column, and how many after it.
    let placed = |columns: &mut dyn Iterator<Item = &Column>, counts: &[usize]| {
        let mut placed = vec![0];
        for column in columns {
            let done = placed[placed.len() - 1];
            placed.push(
                done + usize::from(counts.get(done).is_some_and(|&n| column.fits(n, loosely))),
            );
        }
        placed
    };
    let before = placed(&mut columns.iter(), counts);
    let after = placed(&mut columns.iter().rev(), &Vec::from_iter(counts.iter().rev().copied()));
    let of_column = |(at, column): (usize, &Column)| {
        let (before, after) = (before[at], after[columns.len() - 1 - at]);
        let fits = |&list: &usize| {
            list <= before && counts.len() - 1 - list <= after && column.fits(counts[list], loosely)
        };
        let plain = (before + after >= counts.len()).then_some(None);
        (0..counts.len()).filter(fits).map(Some).chain(plain).collect()
    };
    (before[columns.len()] == counts.len())
        .then(|| columns.iter().enumerate().map(of_column).collect())
}
