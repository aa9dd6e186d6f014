//! Questions that take several searches or group their results: conditions, readouts and screens.

pub(crate) mod by_condition;
pub(crate) mod each_condition;
pub(crate) mod readout;
pub(crate) mod score;
pub(crate) mod screen;
pub(crate) mod shares;
