//! Turns the options into a list of layers.

use trigsmith_model::{MAX_WIDTH, Pooling, Task, Window};

use super::Kind;
use super::layer::{Filters, Layer};
use super::options::{Image, Options, Pool};
use crate::{Error, Result, Sample};
use trigsmith_common::require;

/// The most weights that a network may have. Training holds about seven copies of them.
const MAX_WEIGHTS: usize = 100_000_000;

pub(super) struct Architecture {
    pub layers: Vec<Layer>,
    /// How many features, and how many outputs, have a scaling of their own.
    pub channels: [usize; 2],
    /// The shape of the last layer's result.
    shape: Image,
    weights: usize,
}

impl Architecture {
    pub fn new(kind: Kind, sample: &Sample, options: &Options) -> Result<Self> {
        let flat = Image { size: [1, 1], channels: sample.width() };
        let shape = match (kind, options.particles) {
            (Kind::Cnn, _) => image(sample, options)?,
            (Kind::DeepSet, Some(count)) => {
                Image { size: [1, count], channels: sample.width() / count }
            }
            _ => flat,
        };
        let channels = [shape.channels, sample.outputs()];
        let mut built = Architecture { layers: vec![], channels, shape, weights: 0 };
        require(kind != Kind::DeepSet || options.pool != Some(Pool::None), || {
            "a deep set needs a [[pool]] over its particles".into()
        })?;
        let pixels = shape.size[0] * shape.size[1];
        let gives_image = kind == Kind::Cnn
            && sample.task() == Task::Regression
            && sample.outputs().is_multiple_of(pixels)
            && options.hidden.is_none()
            && options.pool.is_none_or(|pool| pool == Pool::None);
        let activation = || Layer::Activation(options.activation.unwrap_or_default());

        if kind == Kind::Cnn {
            let pool = if gives_image { Pool::None } else { options.pool.unwrap_or_default() };
            for &count in options.filters.as_deref().unwrap_or(&[16, 32]) {
                built.convolve(options.kernel.unwrap_or(3), count)?;
                built.layers.push(activation());
                built.pool(pool, 2);
            }
        }
        if kind == Kind::DeepSet {
            for &count in options.filters.as_deref().unwrap_or(&[32, 32]) {
                built.convolve(1, count)?;
                built.layers.push(activation());
            }
            built.pool(options.pool.unwrap_or(Pool::Average), pixels);
        }
        if gives_image {
            built.channels[1] /= pixels;
            built.convolve(1, built.channels[1])?;
            return Ok(built);
        }
        let hidden: &[usize] = match kind {
            Kind::Logistic | Kind::Linear => &[],
            Kind::Mlp => options.hidden.as_deref().unwrap_or(&[64, 32]),
            Kind::Cnn => options.hidden.as_deref().unwrap_or(&[64]),
            Kind::DeepSet => options.hidden.as_deref().unwrap_or(&[32]),
        };
        for &count in hidden {
            built.connect(count)?;
            built.layers.push(activation());
        }
        built.connect(sample.outputs())?;
        Ok(built)
    }

    /// Adds a convolution that keeps the image's size.
    fn convolve(&mut self, side: usize, count: usize) -> Result<()> {
        let Image { size, channels } = self.shape;
        let kernel = size.map(|size| if size > 1 { side } else { 1 });
        let (pad_before, pad_after) = (kernel.map(|k| (k - 1) / 2), kernel.map(|k| k / 2));
        let window = Window { pad_before, pad_after, ..Window::new(size, channels, kernel) };
        window.check(size[0] * size[1] * channels).map_err(Error::invalid)?;
        self.weights = self.weights.saturating_add(window.filter_len().saturating_mul(count));
        require(self.weights <= MAX_WEIGHTS && window.positions() * count <= MAX_WIDTH, || {
            format!(
                "the network is past the limit of {MAX_WEIGHTS} weights, or of {MAX_WIDTH} values \
                 in a layer: make [[hidden]] or [[filters]] smaller"
            )
        })?;
        self.layers.push(Layer::Filters(Filters::new(window, count)));
        self.shape.channels = count;
        Ok(())
    }

    fn connect(&mut self, count: usize) -> Result<()> {
        let Image { size, channels } = self.shape;
        self.shape = Image { size: [1, 1], channels: size[0] * size[1] * channels };
        self.convolve(1, count)
    }

    fn pool(&mut self, pool: Pool, side: usize) {
        let kind = match pool {
            Pool::Max => Pooling::Max,
            Pool::Average => Pooling::Sum,
            Pool::None => return,
        };
        let Image { size, channels } = self.shape;
        let stride = size.map(|size| size.min(side));
        let window = Window { stride, ..Window::new(size, channels, stride) };
        self.shape.size = window.output();
        self.layers.push(Layer::Pool { window, kind });
    }
}

fn image(sample: &Sample, options: &Options) -> Result<Image> {
    let (features, side) = (sample.width(), sample.width().isqrt());
    let size = if side * side == features { [side, side] } else { [1, features] };
    let image @ Image { size: [rows, columns], channels } =
        options.image.unwrap_or(Image { size, channels: 1 });
    if rows.saturating_mul(columns).saturating_mul(channels) == features {
        return Ok(image);
    }
    Err(Error::invalid(format!(
        "[[image={rows}x{columns}x{channels}]] does not have the events' {features} features"
    )))
}
