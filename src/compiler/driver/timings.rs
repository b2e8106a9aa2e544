//! Where the compiler's time goes. Nothing that it makes depends on this.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

/// The time in each pass and step, added up over threads and variants.
#[derive(Default)]
pub struct Timings(FxHashMap<&'static str, Duration>);

impl Timings {
    pub fn add(&mut self, laps: impl IntoIterator<Item = Lap>) {
        for (step, time) in laps {
            *self.0.entry(step).or_default() += time;
        }
    }

    /// Those that ran, the slowest first.
    pub fn sorted(self) -> Vec<Lap> {
        let mut laps = Vec::from_iter(self.0);
        laps.sort_by_key(|(step, time)| (Reverse(*time), *step));
        laps
    }
}

pub type Lap = (&'static str, Duration);

/// Follows one thread from step to step.
pub struct Stopwatch {
    pub step: &'static str,
    since: Instant,
    laps: Vec<Lap>,
}

impl Stopwatch {
    pub fn start(step: &'static str) -> Self {
        let (since, laps) = (Instant::now(), Vec::with_capacity(32));
        Self { step, since, laps }
    }

    pub fn switch(&mut self, step: &'static str) {
        let now = Instant::now();
        self.laps.push((self.step, now - self.since));
        (self.step, self.since) = (step, now);
    }

    pub fn stop(mut self) -> Vec<Lap> {
        self.switch(self.step);
        self.laps
    }
}
