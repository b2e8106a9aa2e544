//! `async`, fuel and snapshots, as a program uses them.

#![cfg(test)]

mod calls;
mod cancelling;
mod fuel;
mod host;
mod polling;
mod preinitialized;
mod snapshots;
mod typed;
mod waiting;
mod yielding;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
