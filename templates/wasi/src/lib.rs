//! WASI preview 1, for the modules that import it.
//!
//! A guest gets clocks and random bytes, and beyond those only what a [`Builder`] grants.

// Windows and Apple's systems each need a few calls that no dependency wraps safely.
#![deny(unsafe_code)]
#![cfg_attr(not(any(windows, target_vendor = "apple")), forbid(unsafe_code))]
// The manifest has the feature `async` only in a workspace that uses it.
#![allow(unexpected_cfgs)]

#[deny(missing_docs)]
mod builder;
mod call;
mod clock;
mod errno;
mod files;
#[cfg_attr(unix, path = "os/unix/mod.rs")]
#[cfg_attr(windows, path = "os/windows/mod.rs")]
mod os;
mod preview1;
#[cfg(feature = "preview2")]
mod preview2;
mod signatures;
mod state;
#[deny(missing_docs)]
mod stdio;
#[cfg(feature = "async")]
mod suspended;
mod threads;
mod wait;

pub use builder::Builder;
pub use state::{ExitStatus, Wasi};
pub use stdio::{Capture, Input, Output};

/// What generated crates are built from. No promise is made about anything here.
#[doc(hidden)]
pub mod raw {
    pub use crate::call::Call;
    pub use crate::clock::Clock;
    pub use crate::errno::{Errno, Failure};
    pub use crate::files::{
        Entry, Fd, Files, Open, Origin, Parent, Stat, Status, Time, filetype, flags,
    };
    pub use crate::os::Subject;
    pub use crate::preview1::imports::*;
    pub use crate::preview1::unstable::untyped_unstable;
    #[cfg(feature = "preview2")]
    pub use crate::preview2::{Channel, Network, env, network, wait};
    pub use crate::signatures::{FUNCTIONS, MODULE};
    pub use crate::state::{args, exit, files, print, run};
    pub use crate::threads::{on_thread_failure, thread_spawn};
    pub use crate::wait::{Direction, Waiter};
}

/// No lock here guards anything that a panic could leave unsafe to use.
fn lock<T: ?Sized>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|poison| poison.into_inner())
}
