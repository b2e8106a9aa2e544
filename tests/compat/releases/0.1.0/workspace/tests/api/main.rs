//! Uses the whole API that this release generates, as its users may have.

#![forbid(unsafe_code)]

mod emscripten;
mod exports;
mod hosts;
mod limits;
mod linking;
mod memory;
mod signatures;
mod types;
mod wasi;

type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

#[track_caller]
fn kind<T>(result: Result<T, basics::Trap>) -> basics::TrapKind {
    result.map(drop).unwrap_err().kind()
}
