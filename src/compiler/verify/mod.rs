//! Proves that finished machine code stays in its sandbox. `docs/verifier.md` says what that means.
//!
//! It sees bytes, relocations and handlers, and shares no analysis with what made them:
//!
//! 1. `read` turns each reachable instruction into a few [`op::Op`]s, and refuses any other.
//! 2. `flow` finds blocks and dominators, names every value, and lists what must be proved.
//! 3. `values` says what a value is, as a sum of atoms, and proves inequalities between such sums.
//! 4. `rules` holds each access, call and return to the `sandbox` and to a `contract`.
//!
//! Each function is proved alone: it keeps its own contract provided that its callees keep theirs.
//! Whatever is guessed on the way, such as the length of a jump table, is proved afterwards.

mod contract;
mod convention;
mod flow;
mod op;
mod read;
mod rules;
mod sandbox;
mod values;

use std::collections::BTreeMap;

pub use sandbox::Sandbox;

use crate::abi::FuncType;
use crate::compiler::ir::Symbol;
use crate::compiler::lower::{Code, stack::Unchecked};

/// A function, with the compiler's claims about it. None of them is believed.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub code: &'a Code,
    pub unchecked: &'a Unchecked,
    /// The types of the parts that it is or calls.
    pub parts: &'a BTreeMap<Symbol, FuncType>,
}

/// What could not be proved, and of the instruction at which offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}, at offset {offset:#x} of its machine code")]
pub struct Refusal {
    pub offset: u32,
    pub reason: &'static str,
}

/// The error is a [`Refusal`]'s reason.
type Proof<T = ()> = Result<T, &'static str>;

fn require(holds: bool, otherwise: &'static str) -> Proof {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn at(offset: u32) -> impl Fn(&'static str) -> Refusal {
    move |reason| Refusal { offset, reason }
}

/// How often a function is traced again with what the last attempt has found out.
const MOST_ATTEMPTS: usize = 5;

pub fn verify(sandbox: &Sandbox<'_>, subject: Subject<'_>) -> Result<(), Refusal> {
    let listing = read::read(sandbox, subject.code)?;
    let graph = flow::Graph::new(&listing);
    let own = (sandbox.contract(subject.code.symbol, subject.parts)).map_err(at(0))?;
    let mut guesses = flow::Guesses::default();
    for _ in 0..MOST_ATTEMPTS {
        let trace = flow::trace(sandbox, subject, &own, &listing, &graph, &guesses)?;
        let known = guesses.len();
        let verdict = rules::check(sandbox, subject, &own, &graph, trace, &mut guesses);
        if guesses.len() == known {
            return verdict;
        }
    }
    Err(at(0)("its pointers into the frame cannot be followed"))
}
