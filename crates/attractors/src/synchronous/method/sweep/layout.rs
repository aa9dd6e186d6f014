//! Which variables vary across the lanes of a word, which in the kernel's loop, and which between threads.
//!
//! The variables that the network forgets soonest go across the lanes, so that after a few steps most lanes
//! of a word hold one state and are counted together.

use crate::network::circuit::plane_table;

/// The most turns of the kernel's loop. They share the cost of setting up a cell.
const MOST_TURNS: u64 = 256;

/// A state is a lane of a word, a turn of the loop, and a setting of the outer variables. One word under one
/// setting is a *cell*: the work of one GPU thread, or of one call on the CPU.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub(super) across: Group,
    pub(super) looped: Group,
    pub(super) outer: Group,
    /// The lanes of one word.
    pub(super) lanes: u64,
}

/// Variables that count through all their settings together, the first changing fastest.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Group {
    pub(super) variables: Vec<usize>,
    pub(super) levels: Vec<u8>,
}

impl Group {
    pub(super) fn settings(&self) -> u64 {
        self.levels.iter().map(|&levels| u64::from(levels)).product()
    }

    pub(super) fn planes(&self) -> usize {
        self.levels.iter().map(|&levels| usize::from(levels) - 1).sum()
    }

    fn push(&mut self, variable: usize, levels: u8) {
        self.variables.push(variable);
        self.levels.push(levels);
    }
}

impl Layout {
    /// `order` has the variables that vary within a unit, by rising influence. `lockstep` is the number of lanes that wait for each
    /// other: a word on the CPU, a warp's words on the GPU. `most_turns` bounds the time of one cell.
    pub(super) fn choose(levels: &[u8], order: &[usize], lanes: u64, lockstep: u64, most_turns: u64) -> Self {
        let mut layout =
            Self { across: Group::default(), looped: Group::default(), outer: Group::default(), lanes };
        for &variable in order {
            let settings = layout.across.settings();
            let fills_its_words =
                settings >= lockstep && settings.next_multiple_of(lanes) * 15 <= settings * 16;
            let turns = layout.looped.settings() * u64::from(levels[variable]);
            let group = match fills_its_words {
                false => &mut layout.across,
                true if turns <= most_turns.min(MOST_TURNS) => &mut layout.looped,
                true => &mut layout.outer,
            };
            group.push(variable, levels[variable]);
        }
        layout
    }

    /// The words that hold all the settings of the variables across the lanes.
    pub(super) fn words(&self) -> u64 {
        self.across.settings().div_ceil(self.lanes)
    }

    /// The cells of one unit.
    pub(super) fn cells(&self) -> u64 {
        self.words() * self.outer.settings()
    }

    /// The most states in one cell.
    pub(super) fn cell_states(&self) -> u64 {
        self.lanes * self.looped.settings()
    }

    /// For each plane across the lanes a row of [`words`](Self::words) words, then a row of the lanes in use.
    pub(super) fn across_table(&self) -> Vec<u32> {
        let length = (self.words() * self.lanes / 32) as usize;
        let halves =
            |row: Vec<u64>| row.into_iter().flat_map(|bits| [bits as u32, (bits >> 32) as u32]).take(length);
        plane_table(&self.across.levels, length.div_ceil(2)).into_iter().flat_map(halves).collect()
    }

    /// For each turn the looped planes, as all zeros or all ones; then those two words themselves.
    pub(super) fn turn_table(&self) -> Vec<u32> {
        let turns = self.looped.settings() as usize;
        let rows = plane_table(&self.looped.levels, turns.div_ceil(64));
        let planes = &rows[..self.looped.planes()];
        let bits =
            (0..turns).flat_map(|turn| planes.iter().map(move |row| row[turn / 64] >> (turn % 64) & 1));
        bits.chain([0, 1]).map(|bit| (bit as u32).wrapping_neg()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Layout;

    fn sizes(levels: u8, variables: usize, lanes: u64, lockstep: u64) -> [u64; 3] {
        let order: Vec<usize> = (0..variables).collect();
        let layout = Layout::choose(&vec![levels; variables], &order, lanes, lockstep, u64::MAX);
        [layout.across.settings(), layout.looped.settings(), layout.outer.settings()]
    }

    #[test]
    fn fills_the_lanes_then_the_loop() {
        assert_eq!(sizes(2, 20, 256, 256), [256, 256, 16]);
        assert_eq!(sizes(3, 14, 32, 1024), [2187, 243, 9]);
        assert_eq!(sizes(2, 3, 256, 256), [8, 1, 1]);
    }

    #[test]
    fn takes_another_variable_rather_than_leave_lanes_idle() {
        assert_eq!(sizes(17, 5, 256, 256), [4913, 17, 17]);
    }
}
