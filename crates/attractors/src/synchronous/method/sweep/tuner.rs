//! Finding, while the sweep runs, how long the kernel should step its states before it counts them.
//!
//! Too few steps leave many distinct states to count; too many repeat settled ones. Every number gives the
//! same answer, so trials are real work and nothing is thrown away.

/// Hill climbing on the measured time per task.
#[derive(Debug)]
pub(super) struct Tuner {
    best: u32,
    most: u32,
    best_seconds: f64,
    trial: Option<u32>,
    upwards: bool,
    /// Trials lost in a row. Each doubles the rounds until the next.
    losses: u32,
    rounds_to_trial: u32,
}

impl Tuner {
    /// The share by which a trial must win, to stay clear of noise.
    const MARGIN: f64 = 0.02;

    pub(super) fn new(guess: u32, most: u32) -> Self {
        let best = guess.min(most);
        Self {
            best,
            most,
            best_seconds: f64::INFINITY,
            trial: None,
            upwards: false,
            losses: 0,
            rounds_to_trial: 0,
        }
    }

    /// The number of repeats for the next round.
    pub(super) fn repeats(&self) -> u32 {
        self.trial.unwrap_or(self.best)
    }

    /// Learns the time per task of the round just run. A round that overflowed took infinitely long.
    pub(super) fn record(&mut self, seconds: f64) {
        match self.trial.take() {
            Some(trial) if seconds < self.best_seconds * (1.0 - Self::MARGIN) => {
                (self.best, self.best_seconds, self.losses) = (trial, seconds, 0);
            }
            Some(_) => {
                self.upwards = !self.upwards;
                self.losses += 1;
                self.rounds_to_trial = (1 << self.losses.min(7)) / 2;
            }
            None => self.best_seconds = seconds,
        }
        if self.rounds_to_trial > 0 {
            self.rounds_to_trial -= 1;
            return;
        }
        self.upwards = self.best == 0 || (self.upwards && self.best < self.most);
        let stride = (self.best / 3).max(1);
        self.trial =
            Some(if self.upwards { (self.best + stride).min(self.most) } else { self.best - stride });
    }
}

#[cfg(test)]
mod tests {
    use super::Tuner;

    #[test]
    fn climbs_to_the_cheapest_number_from_either_side() {
        for (guess, cheapest) in [(0, 5), (40, 3), (2, 0), (10, 600)] {
            let cost = |repeats: u32| 1.0 + (f64::from(repeats + 1) / f64::from(cheapest + 1)).ln().abs();
            let mut tuner = Tuner::new(guess, 1000);
            for _ in 0..40 {
                tuner.record(cost(tuner.repeats()));
            }
            assert!(cost(tuner.best) < 1.16, "from {guess} towards {cheapest}: {tuner:?}");
        }
    }

    #[test]
    fn stays_within_its_bound() {
        let mut tuner = Tuner::new(50, 20);
        for _ in 0..40 {
            assert!(tuner.repeats() <= 20);
            tuner.record(1.0 / f64::from(tuner.repeats() + 1));
        }
        assert_eq!(tuner.best, 20);
    }
}
