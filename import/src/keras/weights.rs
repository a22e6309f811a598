//! Finds a layer's weights in an HDF5 file. This is the only user of the HDF5 library.

use half::{bf16, f16};
use hdf5_pure::{AttrValue, DType, Dataset, File, Group};

use super::config::{Layer, snake_case};
use crate::errors::{At, because};
use crate::limits::count_values;
use crate::net::Tensor;
use crate::{Error, Result};

/// A layer, and how many of its class come before it in its model. One in a wrapper has no number.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub layer: Layer<'a>,
    pub number: Option<usize>,
}

/// What Keras 2.14 calls the group of a model's layers.
const TRACKED: &str = "_layer_checkpoint_dependencies";
/// Groups may link to each other in a circle.
const MOST_SEARCHED: usize = 2000;

pub struct Store(File);

/// Where a layer's weights are.
#[derive(Clone, Copy)]
pub enum Weights<'a> {
    /// In the file, for the last layer of this path.
    Stored(&'a [Place<'a>]),
    /// At hand, as a wrapper or a quantiser has made them.
    Given(&'a [Tensor]),
}

impl Weights<'_> {
    pub fn read(self, store: &Store) -> Result<Vec<Tensor>> {
        match self {
            Weights::Stored(path) => store.weights(path),
            Weights::Given(tensors) => Ok(tensors.into()),
        }
    }
}

fn damaged(cause: hdf5_pure::Error) -> Error {
    because("the HDF5 file is cut off, damaged or of another model")(cause)
}

impl Store {
    pub fn open(bytes: Vec<u8>) -> Result<Self> {
        File::from_bytes(bytes).map(Store).map_err(damaged)
    }

    /// One of the file's own attributes.
    pub fn text(&self, name: &str) -> Result<Option<String>> {
        Ok(texts(&self.0.root(), name)?.pop())
    }

    /// The weights of the last layer of `path`, in the order in which Keras creates them.
    pub fn weights(&self, path: &[Place]) -> Result<Vec<Tensor>> {
        let groups = self.0.root().groups().map_err(damaged)?;
        let has = |name: &str| groups.iter().any(|group| group == name);
        let (group, names) = match (has("vars"), has("model_weights")) {
            (true, _) => {
                self.by_class(path, "").or_else(|absent| self.shared(path).ok_or(absent))?
            }
            (false, true) => self.by_name("model_weights/", path)?,
            (false, false) => self.by_name("", path)?,
        };
        read(&group, &names)
    }

    /// The weights of a part of that layer, such as `query_dense/`, in a file of Keras 3.
    pub fn weights_of_part(&self, path: &[Place], part: &str) -> Result<Vec<Tensor>> {
        let (group, names) = self.by_class(path, part).at(|| part.trim_end_matches('/'))?;
        read(&group, &names)
    }

    /// Whether the file has such a part.
    pub fn has_part(&self, path: &[Place], part: &str) -> bool {
        self.by_class(path, part).is_ok()
    }

    /// Keras 3 files weights under the layer's class and number, and ignores its name.
    fn by_class(&self, path: &[Place], part: &str) -> Result<(Group, Vec<String>)> {
        let is_tracked = self.0.group(TRACKED).is_ok();
        let layers = if is_tracked { TRACKED } else { "layers" };
        let step = |place: &Place| match (snake_case(place.layer.class()), place.number) {
            (class, Some(0)) => format!("{layers}/{class}/"),
            (class, Some(number)) => format!("{layers}/{class}_{number}/"),
            (_, None) => "layer/".into(),
        };
        let group = self
            .0
            .group(&(path.iter().map(step).collect::<String>() + part + "vars"))
            .map_err(damaged)?;
        numbered(group)
    }

    /// A layer that several models share is filed once, under the first. Only its name finds it.
    fn shared(&self, path: &[Place]) -> Option<(Group, Vec<String>)> {
        let name = path.last()?.layer.name();
        let (mut places, mut visited, mut found) = (vec![String::new()], 0, vec![]);
        while let Some(place) = places.pop() {
            let vars = self.0.group(&format!("{place}vars")).ok();
            found.extend(vars.filter(|vars| texts(vars, "name").is_ok_and(|own| own == [name])));
            let inner = self.0.group(&format!("{place}layers")).and_then(|layers| layers.groups());
            places.extend(inner.into_iter().flatten().map(|at| format!("{place}layers/{at}/")));
            visited += 1;
            if visited > MOST_SEARCHED {
                return None;
            }
        }
        let [group] = found.try_into().ok()?;
        numbered(group).ok()
    }

    /// The older layout has a group for each outer layer, which an inner model's layers share.
    fn by_name(&self, prefix: &str, path: &[Place]) -> Result<(Group, Vec<String>)> {
        let group = self.0.group(&format!("{prefix}{}", path[0].layer.name())).map_err(damaged)?;
        let mut names = texts(&group, "weight_names")?;
        if let Some(inner) = path[1..].iter().rfind(|place| place.number.is_some()) {
            // The weights of a wrapped layer may have its name after the wrapper's.
            let depth = 1 + path.iter().rev().take_while(|place| place.number.is_none()).count();
            names.retain(|name| {
                name.rsplit('/').skip(1).take(depth).any(|n| n == inner.layer.name())
            });
        }
        Ok((group, names))
    }
}

fn numbered(group: Group) -> Result<(Group, Vec<String>)> {
    let count = group.datasets().map_err(damaged)?.len();
    Ok((group, (0..count).map(|number| number.to_string()).collect()))
}

fn read(group: &Group, names: &[String]) -> Result<Vec<Tensor>> {
    let one = |name: &String| {
        decode(&group.dataset(name).map_err(damaged)?).at(|| format!("weight {name:?}"))
    };
    names.iter().map(one).collect()
}

fn texts(group: &Group, name: &str) -> Result<Vec<String>> {
    let attributes = group.attrs().map_err(damaged)?;
    Ok(attributes.get(name).and_then(AttrValue::as_strings).unwrap_or_default().into())
}

fn decode(dataset: &Dataset) -> Result<Tensor> {
    let shape: Vec<_> = dataset.shape().map_err(damaged)?.into_iter().map(|n| n as usize).collect();
    count_values(&shape)?;
    let numbers = match dataset.element_size().map_err(damaged)? {
        2 => {
            let attributes = dataset.attrs().map_err(damaged)?;
            let is_brain = attributes.get("dtype").and_then(AttrValue::as_str) == Some("bfloat16");
            let read = |&bytes: &[u8; 2]| {
                if is_brain {
                    bf16::from_le_bytes(bytes).into()
                } else {
                    f16::from_le_bytes(bytes).into()
                }
            };
            dataset.read_raw().map_err(damaged)?.as_chunks().0.iter().map(read).collect()
        }
        // HGQ keeps its signs in bytes. Signed ones are weights that Keras has quantised.
        1 if matches!(dataset.dtype(), Ok(DType::U8)) => dataset.read_f64().map_err(damaged)?,
        4 | 8 => dataset.read_f64().map_err(damaged)?,
        size => unsupported!("weights of {size} bytes are not supported: give the float model"),
    };
    Tensor::of(numbers).reshape(&shape)
}
