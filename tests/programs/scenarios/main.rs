//! `scenarios SHARED_OBJECT BOUNDS NAME` plays one scenario with the modules of
//! `tests/safety/guests.wast`, and panics if the runtime breaks a promise.

#[macro_use]
mod list;

#[path = "../alarm.rs"]
mod alarm;
mod allocator;
mod backtraces;
#[cfg(unix)]
mod coroutines;
mod exceptions;
mod faults;
#[cfg(unix)]
mod forking;
mod guest;
mod instances;
mod interruption;
mod limits;
mod process;
#[cfg(unix)]
mod segment;
#[path = "../shared_object.rs"]
mod shared_object;
#[cfg(unix)]
mod signals;
mod stack;
mod threads;
mod unloading;
#[cfg(windows)]
mod windows;

/// Compiles `$item` only where a scenario for that machine can be.
macro_rules! on {
    (Any, $item:block) => {
        $item
    };
    (Native, $item:block) => {
        $item
    };
    (WithWasiClang, $item:block) => {
        $item
    };
    (Windows, $item:block) => {
        #[cfg(windows)]
        $item
    };
    ($other:ident, $item:block) => {
        #[cfg(unix)]
        $item
    };
}

macro_rules! play_if_wanted {
    ($($file:ident::$name:ident: $modes:ident, $machine:ident, $ending:ident;)*) => {
        let wanted = std::env::args().nth(3).expect("a scenario's name");
        $(on!($machine, {
            if wanted == concat!(stringify!($file), "::", stringify!($name)) {
                return std::hint::black_box($file::$name as fn())();
            }
        });)*
        panic!("there is no scenario `{wanted}`");
    };
}

#[inline(never)]
fn main() {
    process::leave_no_crash_report();
    process::start_the_clock();
    scenarios!(play_if_wanted);
}
