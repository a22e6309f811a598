//! The transformations that TMVA applies to an event before its trees see it. Each keeps
//! constants for every class and then for all together; a reader uses the last.

use std::collections::HashMap;

use super::xml::{self, Element, child, children};
use crate::Result;
use crate::boundary::single;
use crate::errors::At;
use crate::net::{Cell, Net, Tensor};

/// The event as the trees see it.
pub struct Transformed {
    pub variables: Vec<Cell>,
    /// The scale and shift that take the trees' sum back to the regression target.
    pub to_target: (f64, f64),
}

pub fn apply(net: &mut Net, root: Element, event: &Tensor) -> Result<Transformed> {
    let mut state = Transformed { variables: event.cells().into(), to_target: (1.0, 0.0) };
    let variables = children(child(root, "Variables")?, "Variable").enumerate();
    let spellings = variables
        .flat_map(|(i, v)| ["Label", "Expression"].map(|key| ((key, v.attribute(key)), i)));
    let places: Places = spellings.collect();
    for transform in children(root, "Transformations").flat_map(|all| children(all, "Transform")) {
        let name = xml::text(transform, "Name")?;
        let applied = selection(transform, &places, event.len()).and_then(|slots| {
            net.budget.spend(slots.len())?;
            match name {
                "Normalize" => state.normalise(net, transform, &slots),
                "Decorrelation" | "PCA" => state.rotate(net, transform, &slots),
                _ => unsupported!("it is not supported: train with `VarTransform` N, D, P or none"),
            }
        });
        applied.at(|| format!("the transformation {name:?}"))?;
    }
    Ok(state)
}

/// The number of each variable, by an attribute and its value.
type Places<'a> = HashMap<(&'static str, Option<&'a str>), usize>;

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Variable(usize),
    Target,
    Spectator,
}

/// What a transformation acts on. The oldest files do not say, and mean every variable.
fn selection<'a>(
    transform: Element<'a>,
    places: &Places<'a>,
    variables: usize,
) -> Result<Vec<Slot>> {
    let Some(selection) = children(transform, "Selection").next() else {
        let targets = transform.descendants().any(|element| element.has_tag_name("Target"));
        return Ok((0..variables)
            .map(Slot::Variable)
            .chain(targets.then_some(Slot::Target))
            .collect());
    };
    let slot = |entry: Element<'a>| match xml::text(entry, "Type")? {
        "Target" => Ok(Slot::Target),
        "Spectator" => Ok(Slot::Spectator),
        _ => match ["Expression", "Label"]
            .iter()
            .find_map(|&key| places.get(&(key, entry.attribute(key))))
        {
            Some(&place) => Ok(Slot::Variable(place)),
            None => invalid!("{:?} is not one of the variables", xml::text(entry, "Label")?),
        },
    };
    let slots = |tag| children(child(selection, tag)?, tag).map(slot).collect::<Result<Vec<_>>>();
    let inputs = slots("Input")?;
    if inputs != slots("Output")? {
        unsupported!("it must put its results back into the variables that it reads");
    }
    Ok(inputs)
}

impl Transformed {
    /// `(x - min) * (1 / (max - min)) * 2 - 1`, with each step in single precision.
    fn normalise(&mut self, net: &mut Net, transform: Element, slots: &[Slot]) -> Result<()> {
        let ranges = child(transform, "Class")?.descendants().filter(|e| e.has_attribute("Min"));
        let ranges: Vec<_> = ranges.collect();
        if ranges.len() != slots.len() {
            invalid!("it has {} ranges for {} values", ranges.len(), slots.len());
        }
        let (mut places, mut lows, mut scales) = (vec![], vec![], vec![]);
        for (slot, range) in slots.iter().zip(ranges) {
            let (low, high) = (xml::single(range, "Min")?, xml::single(range, "Max")?);
            match *slot {
                Slot::Variable(place) if low < high => {
                    places.push(place);
                    lows.push(low);
                    scales.push(single(1.0 / single(high - low)));
                }
                Slot::Variable(place) => invalid!("variable {place} has an empty range"),
                Slot::Target => {
                    let ((scale, shift), half) = (self.to_target, (high - low) / 2.0);
                    self.to_target = (scale * half, scale * (low + half) + shift);
                }
                Slot::Spectator => {}
            }
        }
        self.replace(&places, |x| {
            let shifted = net.subtract(x, &Tensor::of(lows))?;
            let unit = net.multiply(&shifted, &Tensor::of(scales))?;
            net.rescale(&unit, 2.0, -1.0)
        })
    }

    fn rotate(&mut self, net: &mut Net, transform: Element, slots: &[Slot]) -> Result<()> {
        let place = |slot: &Slot| match slot {
            Slot::Variable(place) => Ok(*place),
            _ => unsupported!("it may mix only variables, and no targets or spectators"),
        };
        let places = slots.iter().map(place).collect::<Result<Vec<_>>>()?;
        let stored =
            |tag, shape: &[usize]| Tensor::of(xml::numbers(child(transform, tag)?)?).reshape(shape);
        let square = [places.len(); 2];
        self.replace(&places, |x| {
            if xml::text(transform, "Name")? == "Decorrelation" {
                return net.dense(x, &stored("Matrix", &square)?);
            }
            let centred = net.subtract(x, &stored("Statistics", &square[..1])?)?;
            net.dense(&centred, &stored("Eigenvectors", &square)?.transpose(&[1, 0])?)
        })
    }

    fn replace(
        &mut self,
        places: &[usize],
        change: impl FnOnce(&Tensor) -> Result<Tensor>,
    ) -> Result<()> {
        let changed = change(&Tensor::list(places.iter().map(|&place| self.variables[place])))?;
        places.iter().zip(changed.cells()).for_each(|(&place, &cell)| self.variables[place] = cell);
        Ok(())
    }
}
