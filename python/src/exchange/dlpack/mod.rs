//! DLPack, as a consumer and as a producer.

mod consume;
mod describe;
mod produce;

pub(super) use consume::{ExchangeApi, Managed, borrow};
pub use describe::device_numbers;
pub use produce::{Request, capsule};
