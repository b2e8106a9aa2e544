//! `scenarios SHARED_OBJECT BOUNDS NAME` plays one scenario with the modules of
//! `tests/safety/guests.wast`, and panics if the runtime breaks a promise.

#[macro_use]
mod list;

mod allocator;
mod backtraces;
mod exceptions;
mod forking;
mod guest;
mod instances;
mod interruption;
mod limits;
mod process;
mod segment;
#[path = "../shared_object.rs"]
mod shared_object;
mod signals;
mod stack;
mod threads;
mod unloading;

macro_rules! table {
    ($($file:ident::$name:ident: $($how:ident),*;)*) => {
        [$((concat!(stringify!($file), "::", stringify!($name)), $file::$name as fn())),*]
    };
}

#[inline(never)]
fn main() {
    let wanted = std::env::args().nth(3).expect("a scenario's name");
    let found = scenarios!(table).into_iter().find(|it| it.0 == wanted);
    process::limit(libc::RLIMIT_CORE, 0);
    process::start_the_clock();
    found.expect("a known scenario").1();
}
