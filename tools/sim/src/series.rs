//! Seeded noise, shaped like the frame times of games.

use std::f64::consts::TAU;

use fastrand::Rng;

/// A unit normal series in which each value is correlated with the one before.
pub(crate) struct Normal {
    rng: Rng,
    correlation: f64,
    last: f64,
}

impl Normal {
    pub fn new(correlation: f64, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed).fork();
        let last = draw(&mut rng);
        Self {
            rng,
            correlation,
            last,
        }
    }

    pub fn step(&mut self) -> f64 {
        let fresh = (1.0 - self.correlation.powi(2)).sqrt() * draw(&mut self.rng);
        self.last = self.last * self.correlation + fresh;
        self.last
    }
}

fn draw(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}
