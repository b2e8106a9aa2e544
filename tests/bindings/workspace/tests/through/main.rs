//! Uses the generated crates as a user's program would.

#![forbid(unsafe_code)]

mod access;
mod builtins;
mod exceptions;
mod host;
mod limits;
mod linking;
mod names;
mod overrides;
mod signatures;
mod threads;

#[track_caller]
fn kind<T: std::fmt::Debug>(result: Result<T, basics::Trap>) -> basics::TrapKind {
    result.unwrap_err().kind()
}

type Outcome = Result<(), Box<dyn std::error::Error>>;
