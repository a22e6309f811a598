//! The rules that turn a gradient into a step: Adam, and stochastic gradient descent with momentum.

use fearless_simd::{Level, dispatch};

/// The running moments of one parameter's gradient, for a stretch of parameters.
#[derive(Clone)]
pub struct Moments {
    first: Vec<f32>,
    second: Vec<f32>,
    /// What is left of the zeros that the two moments started from.
    faded: [f32; 2],
}

const MEMORY: [f32; 2] = [0.9, 0.998];

impl Moments {
    /// For `len` parameters.
    pub fn new(len: usize) -> Self {
        Moments { first: vec![0.0; len], second: vec![0.0; len], faded: [1.0; 2] }
    }

    /// One step of Adam (Kingma and Ba, arXiv:1412.6980).
    pub fn adam(&mut self, parameters: &mut [f32], gradient: &[f32], rate: f32) {
        self.faded = [0, 1].map(|moment| flush(self.faded[moment] * MEMORY[moment]));
        let rate = rate * (1.0 - self.faded[1]).sqrt() / (1.0 - self.faded[0]);
        let moments = self.first.iter_mut().zip(&mut self.second);
        dispatch!(Level::new(), _ => {
            for ((parameter, slope), (first, second)) in
                parameters.iter_mut().zip(gradient).zip(moments)
            {
                *first = flush(MEMORY[0] * *first + (1.0 - MEMORY[0]) * slope);
                *second = MEMORY[1] * *second + (1.0 - MEMORY[1]) * (slope * slope + 1e-18);
                *parameter = flush(*parameter - rate * *first / second.sqrt());
            }
        });
    }

    /// One step of gradient descent with momentum.
    pub fn descend(&mut self, parameters: &mut [f32], gradient: &[f32], rate: f32) {
        for ((parameter, slope), first) in parameters.iter_mut().zip(gradient).zip(&mut self.first)
        {
            *first = flush(MEMORY[0] * *first + slope);
            *parameter = flush(*parameter - rate * *first);
        }
    }
}

/// Rounds tiny numbers to zero before they become subnormal, which many processors are slow at.
#[inline(always)]
pub(super) fn flush(x: f32) -> f32 {
    if x.abs() < 1e-15 { 0.0 } else { x }
}
