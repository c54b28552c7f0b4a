//! Shares equal label values among all targets, whose JVMs log the same few causes, phases and operations.
//!
//! The pool only saves memory: a string has the same value whether or not it is shared. Its size is bounded.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

/// Further strings are not shared. The logs of all collectors together have a few hundred.
const MAX_POOLED_STRINGS: usize = 1024;

static POOL: LazyLock<Mutex<HashSet<Arc<str>>>> = LazyLock::new(Mutex::default);

/// Returns the pool's copy of `text`, or a new copy if the pool is full and has none.
pub fn intern_string(text: &str) -> Arc<str> {
    let mut pool = POOL.lock();
    if let Some(pooled_text) = pool.get(text) {
        return Arc::clone(pooled_text);
    }
    let new_text: Arc<str> = text.into();
    if pool.len() < MAX_POOLED_STRINGS {
        pool.insert(Arc::clone(&new_text));
    }
    new_text
}
