//! The imports of a module that was built with Asyncify.
//!
//! Such a module runs like any other until its host asks it to unwind, which we never do. With no
//! event loop to return to, a sleep is only a wait, and whatever else would suspend is refused.

use std::time::{Duration, Instant};

use runtime::Trap;

use crate::guest::Guest;

impl<H> Guest<'_, H> {
    pub fn sleep(&mut self, milliseconds: i32) -> Result<(), Trap> {
        // As for JavaScript's timers, 2^31 ms or more is no time at all.
        let end = Instant::now() + Duration::from_millis(milliseconds.max(0) as u64);
        runtime::raw::Watch::new(&self.instance).sleep(end)
    }

    /// `import` is its name as messages give it.
    pub fn suspend<P, R>(&mut self, import: &str, _params: P) -> Result<R, Trap> {
        Err(Trap::host(format!(
            "the module called {import} to suspend itself, which needs JavaScript's event loop; \
             implement that import so that it returns at once"
        )))
    }
}
