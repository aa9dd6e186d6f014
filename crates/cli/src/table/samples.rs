//! The numbers that a table gives, and bridging the gaps among them.

/// Positions stay whole while they can, since timestamps can lie closer than an `f64` tells.
pub enum Positions {
    Whole(Vec<i64>),
    Real(Vec<f64>),
}

impl Positions {
    pub fn push(&mut self, real: f64, whole: Option<i64>) {
        match (&mut *self, whole) {
            (Self::Whole(all), Some(whole)) => all.push(whole),
            (Self::Whole(all), None) => {
                *self = Self::Real(std::mem::take(all).into_iter().map(|it| it as f64).collect());
                self.push(real, None);
            }
            (Self::Real(all), _) => all.push(real),
        }
    }

    /// How far position `to` lies past position `from`.
    pub fn distance(&self, from: usize, to: usize) -> f64 {
        match self {
            Self::Whole(all) => (i128::from(all[to]) - i128::from(all[from])) as f64,
            Self::Real(all) => all[to] - all[from],
        }
    }
}

pub struct Samples {
    /// A gap is NaN until it is bridged.
    pub y: Vec<f64>,
    pub x: Option<Positions>,
    /// The unit that suits the positions, if they were times. They are in seconds.
    pub unit: Option<crate::time_unit::TimeUnit>,
    /// What the user should know about how the table was read.
    pub notes: Vec<String>,
}

impl Samples {
    /// Puts each missing sample on the line between its neighbours. Those at the ends have none, and are left out.
    pub fn bridge_gaps(&mut self) {
        let is_known = |value: &f64| !value.is_nan();
        let (first, last) = (self.y.iter().position(is_known), self.y.iter().rposition(is_known));
        let kept = first.unwrap_or(0)..last.map_or(0, |last| last + 1);
        if kept.len() < self.y.len() {
            let count = crate::figures::counted(self.y.len() - kept.len(), "row");
            self.notes.push(format!("the integral leaves out {count} without a sample at the ends"));
        }
        fn keep<T>(all: &mut Vec<T>, kept: &std::ops::Range<usize>) {
            all.truncate(kept.end);
            all.drain(..kept.start);
        }
        keep(&mut self.y, &kept);
        match &mut self.x {
            Some(Positions::Whole(all)) => keep(all, &kept),
            Some(Positions::Real(all)) => keep(all, &kept),
            None => {}
        }
        let distance = |from, to| self.x.as_ref().map_or((to - from) as f64, |x| x.distance(from, to));
        let mut before = 0;
        for after in 1..self.y.len() {
            if self.y[after].is_nan() {
                continue;
            }
            for gap in before + 1..after {
                let whole = distance(before, after);
                let share = if whole == 0.0 { 0.5 } else { distance(before, gap) / whole };
                self.y[gap] = self.y[before] * (1.0 - share) + self.y[after] * share;
            }
            before = after;
        }
    }
}
