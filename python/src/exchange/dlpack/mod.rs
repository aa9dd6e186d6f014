//! DLPack, as a consumer and as a producer.

mod abi;
mod consume;
mod produce;

pub use abi::device_numbers;
pub(super) use consume::{ExchangeApi, Managed, borrow};
pub use produce::{Request, capsule};
