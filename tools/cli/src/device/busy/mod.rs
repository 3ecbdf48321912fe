//! GPU work of a chosen length.

mod compute;
mod fragment;

use std::time::Duration;

use anyhow::{Result, bail};

use compute::Compute;
use fragment::Fragment;

const TALLEST: f64 = 65_535.0;

pub struct Busy {
    shader: Shader,
    pub fit: Fit,
}

enum Shader {
    Compute(Compute),
    Fragment(Fragment),
}

/// A submit's seconds are `fixed` plus `per_row` for each row, which is 32 steps of the shader.
#[derive(Clone, Copy)]
pub struct Fit {
    fixed: f64,
    per_row: f64,
}

impl Busy {
    pub fn new(device: &wgpu::Device, backend: wgpu::Backend) -> Result<Self> {
        let scopes = [wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::Validation];
        let [outer, inner] = scopes.map(|filter| device.push_error_scope(filter));
        let shader = match backend {
            wgpu::Backend::Gl => Shader::Fragment(Fragment::new(device)),
            _ => Shader::Compute(Compute::new(device)),
        };
        let errors = [inner, outer].map(|scope| pollster::block_on(scope.pop()));
        if let Some(error) = errors.into_iter().flatten().next() {
            bail!("the device cannot run the benchmark's shader: {error}");
        }
        // A cautious guess, for the calibration to start from.
        let fit = Fit {
            fixed: 0.0,
            per_row: 20e-6,
        };
        Ok(Self { shader, fit })
    }

    /// Only the virtual display's loads ask for timestamps, and those never run on GL.
    pub fn record(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        time: Duration,
        timestamps: Option<wgpu::ComputePassTimestampWrites<'_>>,
    ) {
        let rows = self.fit.rows(time) as u32;
        match &self.shader {
            Shader::Compute(shader) => shader.record(encoder, rows, timestamps),
            Shader::Fragment(shader) => shader.record(encoder, rows),
        }
    }
}

impl Fit {
    fn rows(self, time: Duration) -> f64 {
        ((time.as_secs_f64() - self.fixed) / self.per_row)
            .round()
            .clamp(1.0, TALLEST)
    }

    /// Takes two lengths, each as asked for and as measured, and fits the line through them.
    ///
    /// A delay in the short one would flatten the line, and the next submit would hang the GPU. So
    /// at most half of the long one counts as fixed.
    pub fn through(self, points: [(Duration, Duration); 2]) -> Self {
        let [short, long] = points.map(|(asked, took)| (self.rows(asked), took.as_secs_f64()));
        let slope = (long.1 - short.1) / (long.0 - short.0).max(1.0);
        let per_row = slope.max(long.1 / long.0 / 2.0);
        let fixed = long.1 - long.0 * per_row;
        Self { fixed, per_row }
    }
}

#[cfg(test)]
mod tests {
    use latency_sim::ms;

    use super::*;

    #[test]
    fn a_delay_while_calibrating_cannot_ask_for_endless_work() {
        let guess = Fit {
            fixed: 0.0,
            per_row: 20e-6,
        };
        let rows = |short, long| {
            let fit = guess.through([(ms(2.0), ms(short)), (ms(10.0), ms(long))]);
            fit.rows(ms(10.0))
        };
        assert_eq!([rows(1.5, 5.5), rows(9.0, 5.0)], [950.0, 1500.0]);
    }
}
