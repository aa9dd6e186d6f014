//! The memory whose address a program has asked for. Only that can lie behind a pointer inside a struct.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::Device;
use crate::backend::Memory;

static EXPOSED: Mutex<Vec<Weak<Memory>>> = Mutex::new(Vec::new());

#[inline]
pub(super) fn note(memory: &Arc<Memory>) {
    if !memory.is_exposed.load(Ordering::Relaxed) {
        add(memory);
    }
}

#[cold]
fn add(memory: &Arc<Memory>) {
    let mut exposed = EXPOSED.lock().unwrap_or_else(PoisonError::into_inner);
    if exposed.len() == exposed.capacity() {
        exposed.retain(|memory| memory.strong_count() > 0);
        let live = exposed.len();
        exposed.reserve(live);
    }
    exposed.push(Arc::downgrade(memory));
    memory.is_exposed.store(true, Ordering::Relaxed);
}

/// All that is still alive, in the kind of memory that `device` uses.
pub(crate) fn on(device: &Device) -> Vec<Arc<Memory>> {
    let exposed = EXPOSED.lock().unwrap_or_else(PoisonError::into_inner).clone();
    exposed.iter().filter_map(Weak::upgrade).filter(|it| it.belongs_to(device.backend())).collect()
}
