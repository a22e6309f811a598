//! Counts the cells that Yosys has mapped a design to.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trigsmith_cost::Site;
use trigsmith_cost::area::PAIRED_INPUTS;

use crate::Failure;

/// How the names of each kind of cell begin, on any fabric.
const LUTS: [&str; 4] = ["LUT", "INV", "MISTRAL_ALUT", "MISTRAL_NOT"];
const FLIP_FLOPS: [&str; 3] = ["FD", "MISTRAL_FF", "TRELLIS_FF"];
const DSPS: [&str; 3] = ["DSP", "MISTRAL_MUL", "MULT18"];
/// The output pins of those LUTs, and of an ECP5's two positions of a chain.
const RESULTS: [&str; 10] = ["O", "O5", "O6", "Q", "SO", "CO", "Z", "S0", "S1", "COUT"];

/// What a design takes of its fabric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Area {
    /// The fabric's logic cells. On AMD's that is `luts`, less one for each pair that a greedy placer
    /// fits in one: five inputs in all, one of them shared. An ALM holds two of under six inputs.
    pub sites: u64,
    /// LUTs, shift registers, inverters, and carry-chain positions with no LUT of their own.
    pub luts: u64,
    /// The positions of AMD's carry blocks, used or not.
    pub chain_room: u64,
    /// Flip-flops.
    pub flip_flops: u64,
    /// DSP blocks.
    pub dsps: u64,
    /// The most LUTs one after another between registers.
    pub levels: u32,
}

#[derive(Deserialize)]
pub(super) struct Cell {
    #[serde(rename = "type")]
    kind: String,
    /// The nets on each pin: numbers, or strings for constants.
    connections: BTreeMap<String, Vec<Value>>,
}

/// For each net that logic drives, the LUTs in that logic and the nets that it reads.
type Drivers = HashMap<u64, (u32, Vec<u64>)>;

impl Cell {
    /// The nets on the first `count` bits of a pin.
    fn nets(&self, pin: &str, count: usize) -> Vec<u64> {
        let bits = self.connections.get(pin).into_iter().flatten().take(count);
        bits.filter_map(Value::as_u64).collect()
    }

    /// The nets on the pins that give results, or else on the others.
    fn side(&self, results: bool) -> Vec<u64> {
        let pins = self.connections.keys().filter(|pin| RESULTS.contains(&pin.as_str()) == results);
        pins.flat_map(|pin| self.nets(pin, 1)).collect()
    }

    fn is(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.kind.starts_with(prefix))
    }
}

pub(super) fn count(cells: &[Cell], site: Site) -> Result<Area, Failure> {
    let (mut area, mut drivers) = (Area::default(), Drivers::new());
    let (mut selects, mut whole) = (BTreeMap::<u64, u64>::new(), HashSet::new());
    for cell in cells {
        if cell.is(&LUTS) || cell.is(&["CCU2C"]) {
            // A carry that only ripples on passes no LUT.
            let ripples = [cell.nets("CO", 1), cell.nets("COUT", 1)].concat();
            let driver = |net| (net, (u32::from(!ripples.contains(&net)), cell.side(false)));
            drivers.extend(cell.side(true).into_iter().map(driver));
            whole.extend([cell.nets("O", 1), cell.nets("O6", 1)].concat());
        } else if cell.is(&["CARRY"]) {
            area.chain_room += cell.connections.get("S").map_or(0, Vec::len) as u64;
            cell.nets("S", usize::MAX)
                .into_iter()
                .for_each(|net| *selects.entry(net).or_default() += 1);
            for pin in ["O", "CO"].iter().filter_map(|pin| cell.connections.get(*pin)) {
                let inputs =
                    |place| ["S", "DI", "CI", "CYINIT"].map(|p| cell.nets(p, place + 1)).concat();
                let driven = pin
                    .iter()
                    .enumerate()
                    .filter_map(|(i, net)| Some((net.as_u64()?, (0, inputs(i)))));
                drivers.extend(driven);
            }
        } else if !(cell.is(&FLIP_FLOPS) || cell.is(&DSPS) || cell.is(&["SRL", "$scopeinfo"])) {
            let kind = &cell.kind;
            return Err(Failure::Broken(format!("Yosys made a {kind}, which cannot be counted")));
        }
        area.luts +=
            u64::from(cell.is(&LUTS) || cell.is(&["SRL"])) + 2 * u64::from(cell.is(&["CCU2C"]));
        area.flip_flops += u64::from(cell.is(&FLIP_FLOPS));
        area.dsps += u64::from(cell.is(&DSPS));
    }
    area.luts += selects
        .iter()
        .map(|(net, positions)| positions - u64::from(whole.contains(net)))
        .sum::<u64>();
    let is_free = |cell: &&Cell| {
        cell.is(&LUTS) && cell.nets("O", 1).iter().any(|net| !selects.contains_key(net))
    };
    let shared = match site {
        Site::Slice | Site::Versal => pairs(
            cells
                .iter()
                .filter(is_free)
                .map(|cell| cell.side(false).into_iter().collect())
                .collect(),
        ),
        Site::Alm => {
            (area.luts - cells.iter().filter(|cell| cell.is(&["MISTRAL_ALUT6"])).count() as u64) / 2
        }
        Site::Lut4 => 0,
    };
    Ok(Area { sites: area.luts - shared, levels: levels(&drivers), ..area })
}

/// How many pairs of these LUTs, given by their inputs, share a site. Each in turn, the fullest
/// first, takes the fullest partner.
fn pairs(mut luts: Vec<BTreeSet<u64>>) -> u64 {
    luts.retain(|inputs| inputs.len() <= PAIRED_INPUTS);
    luts.sort_by_key(|inputs| std::cmp::Reverse(inputs.len()));
    let mut readers: HashMap<u64, Vec<usize>> = HashMap::new();
    for (lut, inputs) in luts.iter().enumerate() {
        inputs.iter().for_each(|&net| readers.entry(net).or_default().push(lut));
    }
    let (mut is_free, mut found) = (vec![true; luts.len()], 0);
    for (lut, inputs) in luts.iter().enumerate() {
        if std::mem::take(&mut is_free[lut]) {
            let fits = |&&other: &&usize| {
                is_free[other] && inputs.union(&luts[other]).count() <= PAIRED_INPUTS
            };
            let merit = |&&other: &&usize| {
                (
                    luts[other].len(),
                    inputs.intersection(&luts[other]).count(),
                    std::cmp::Reverse(other),
                )
            };
            if let Some(&other) =
                inputs.iter().flat_map(|net| &readers[net]).filter(fits).max_by_key(merit)
            {
                (is_free[other], found) = (false, found + 1);
            }
        }
    }
    found
}

/// The longest run of LUTs. It is found without recursion, as runs can be thousands of nets long.
fn levels(drivers: &Drivers) -> u32 {
    let mut known: HashMap<u64, u32> = HashMap::new();
    let mut pending: Vec<(u64, bool)> = drivers.keys().map(|&net| (net, false)).collect();
    while let Some((net, inputs_known)) = pending.pop() {
        let Some((luts, inputs)) = drivers.get(&net) else { continue };
        if inputs_known {
            let before = inputs.iter().filter_map(|input| known.get(input)).max();
            known.insert(net, luts + before.unwrap_or(&0));
        } else if let std::collections::hash_map::Entry::Vacant(unseen) = known.entry(net) {
            unseen.insert(0);
            pending.push((net, true));
            pending.extend(inputs.iter().map(|&input| (input, false)));
        }
    }
    known.into_values().max().unwrap_or(0)
}
