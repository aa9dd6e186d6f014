//! The lanes of one warp: which are waiting for what, and what they get when they have met.

use std::ptr::NonNull;

use crate::backend::cpu::abi::{Op, PATIENCE, Parting, Request, Step};

pub(super) const LANES: usize = 32;

/// The numbers of the set bits, rising.
#[inline]
pub(super) fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (lane < LANES).then_some(lane)
    })
}

/// Each mask has a bit for each lane. A live lane is ready, paused, or in one of the four waiting sets.
pub(super) struct Warp {
    /// The lanes that exist and have not returned. The others count as having arrived everywhere.
    pub live: u32,
    pub unstarted: u32,
    pub ready: u32,
    pub paused: u32,
    pub at_barrier: u32,
    /// How many of those brought a true predicate.
    pub votes: u64,
    /// Whether any of those waits for the whole grid.
    pub awaits_grid: bool,
    /// In an operation with a mask.
    meeting: u32,
    /// In `__activemask`.
    converging: u32,
    /// Stopped to keep in lock-step.
    stepping: u32,
    /// The weight of the steps that were taken since all of those last moved together.
    waited: u64,
    /// Valid for the waiting lanes, on whose stacks they lie.
    requests: [NonNull<Request>; LANES],
    /// What each ready lane is told.
    pub answers: [u64; LANES],
}

impl Warp {
    /// A warp whose `live` lanes have yet to start.
    pub fn new(live: u32) -> Self {
        Self {
            live,
            unstarted: live,
            ready: live,
            paused: 0,
            at_barrier: 0,
            votes: 0,
            awaits_grid: false,
            meeting: 0,
            converging: 0,
            stepping: 0,
            waited: 0,
            requests: [NonNull::dangling(); LANES],
            answers: [0; LANES],
        }
    }

    /// Notes that `lane` has stopped. Gives false if the request ends the launch.
    ///
    /// # Safety
    /// `request` must stay valid until the lane is ready again or this warp is discarded.
    #[inline]
    pub unsafe fn suspend(&mut self, lane: usize, request: NonNull<Request>) -> bool {
        self.requests[lane] = request;
        let Request { op, mask, value, .. } = *self.request(lane);
        if op == Op::Barrier {
            self.at_barrier |= 1 << lane;
            self.votes += value;
            return true;
        }
        let set = match op {
            Op::ActiveMask => &mut self.converging,
            Op::Step => &mut self.stepping,
            Op::Pause => &mut self.paused,
            Op::GridBarrier => {
                self.awaits_grid = true;
                &mut self.at_barrier
            }
            Op::Trap | Op::Assertion => return false,
            _ if mask >> lane & 1 == 0 => return false,
            _ => &mut self.meeting,
        };
        *set |= 1 << lane;
        true
    }

    /// What a stopped lane asked for.
    #[inline]
    pub fn request(&self, lane: usize) -> &Request {
        debug_assert!((self.live & !self.ready) >> lane & 1 == 1);
        // SAFETY: the lane has stopped, so `suspend` has stored a request that is still valid.
        unsafe { self.requests[lane].as_ref() }
    }

    /// With no lane ready, makes ready each group whose members have all arrived.
    pub fn release_met(&mut self) {
        let mut undecided = self.meeting;
        while let Some(first) = lanes(undecided).next() {
            let Request { op, mask, .. } = *self.request(first);
            let group = mask & self.live;
            let agrees = |lane| self.request(lane).op == op && self.request(lane).mask & self.live == group;
            if group & !self.meeting == 0 && lanes(group).all(agrees) {
                let mut values = [0; LANES];
                lanes(group).for_each(|lane| values[lane] = self.request(lane).value);
                self.answer(op, group, &values);
                (self.meeting, self.ready, undecided) =
                    (self.meeting & !group, self.ready | group, undecided & !group);
            }
            undecided &= !(1 << first);
        }
        if self.ready == 0 {
            self.release_converged();
        }
        if self.ready == 0 && self.stepping != 0 {
            self.release_step();
        }
    }

    /// The lanes that are furthest behind take a step. If they seem to be spinning, so do the others.
    fn release_step(&mut self) {
        // SAFETY: a stepping lane's request points to a `Step`, which lies with its path on the lane's stack.
        let step = |lane| unsafe { &*(self.request(lane).value as *const Step) };
        // SAFETY: as above.
        let path = |lane| unsafe { std::slice::from_raw_parts(step(lane).path, step(lane).length as usize) };
        let last = lanes(self.stepping).map(path).min();
        let behind = lanes(self.stepping).filter(|&lane| Some(path(lane)) == last);
        let mut group = behind.fold(0u32, |set, lane| set | 1 << lane);
        let weight: u64 = lanes(group).map(|lane| u64::from(step(lane).weight)).sum();
        let waited = if group == self.stepping { 0 } else { self.waited + weight };
        if weight > 0 && waited > PATIENCE {
            for lane in lanes(self.stepping) {
                let parting = if group >> lane & 1 == 1 { Parting::Behind } else { Parting::Ahead };
                step(lane).parting.set(parting as u32);
            }
            group = self.stepping;
        }
        (self.stepping, self.ready, self.waited) = (self.stepping & !group, group, waited);
    }

    /// `values` is zero outside `group`, which is what a shuffle from an absent lane reads.
    fn answer(&mut self, op: Op, group: u32, values: &[u64; LANES]) {
        let those_with =
            |wanted| lanes(group).fold(0, |set, lane| set | u64::from(values[lane] == wanted) << lane);
        let members = lanes(group).map(|lane| values[lane]);
        let common = match op {
            Op::Ballot => those_with(1),
            Op::Add => members.sum(),
            Op::Min => members.min().unwrap_or_default(),
            Op::Or => members.fold(0, |all, value| all | value),
            Op::Xor => members.fold(0, |all, value| all ^ value),
            _ => 0,
        };
        for lane in lanes(group) {
            self.answers[lane] = match op {
                Op::Shuffle => values[self.request(lane).source as usize % LANES],
                Op::Match => those_with(values[lane]),
                _ => common,
            };
        }
    }

    /// Once nothing else can move, the lanes at one `__activemask` call are the active ones. The earliest line goes
    /// first, so that lanes inside a branch catch up with those that skipped it.
    fn release_converged(&mut self) {
        let sites = lanes(self.converging).map(|lane| self.request(lane).site);
        let Some(site) = sites.min_by_key(|site| site.line) else { return };
        let there = lanes(self.converging).filter(|&lane| self.request(lane).site == site);
        let group = there.fold(0u32, |set, lane| set | 1 << lane);
        lanes(group).for_each(|lane| self.answers[lane] = group.into());
        (self.converging, self.ready) = (self.converging & !group, group);
    }
}
