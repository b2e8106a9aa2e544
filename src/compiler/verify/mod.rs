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
//! A part has no contract. It is read where it is called, as if it had never been split off.
//! Whatever is guessed on the way, such as the length of a jump table, is proved afterwards.

mod contract;
mod convention;
mod flow;
mod op;
mod read;
mod rules;
mod sandbox;
mod values;

pub use sandbox::Sandbox;

use crate::compiler::ir::Symbol;
use crate::compiler::lower::{Code, stack::Unchecked};

/// A function or one of its parts, with the compiler's claims about it. None of them is believed.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub code: &'a Code,
    pub unchecked: &'a Unchecked,
}

/// What could not be proved, and of the instruction at which offset in which function or part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}, at offset {offset:#x} of its machine code")]
pub struct Refusal {
    pub symbol: Symbol,
    pub offset: u32,
    pub reason: &'static str,
}

/// For which CPUs a proof holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// An older one might take some instruction for another.
    OwnCpu,
    Architecture,
}

/// A [`Refusal`] by the offset in a listing, where each part follows the function.
struct Failure(u32, &'static str);

/// The error is a [`Refusal`]'s reason.
type Proof<T = ()> = Result<T, &'static str>;

fn require(holds: bool, otherwise: &'static str) -> Proof {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn at(offset: u32) -> impl Fn(&'static str) -> Failure {
    move |reason| Failure(offset, reason)
}

/// Takes a function, and then the parts that were split off it.
pub fn verify(sandbox: &Sandbox<'_>, subjects: &[Subject<'_>]) -> Result<Scope, Refusal> {
    let mut listing = read::Listing::default();
    let verdict = (listing.read(sandbox, subjects)).and_then(|()| prove(sandbox, &listing));
    verdict
        .map(|()| listing.scope())
        .map_err(|Failure(offset, reason)| {
            let piece = listing.piece_at(offset);
            Refusal {
                symbol: piece.subject.code.symbol,
                offset: offset - piece.start,
                reason,
            }
        })
}

fn prove(sandbox: &Sandbox<'_>, listing: &read::Listing<'_>) -> Result<(), Failure> {
    let graph = flow::Graph::new(listing);
    let own = (sandbox.contract(listing.pieces[0].subject.code.symbol)).map_err(at(0))?;
    let mut guesses = flow::Guesses::default();
    // An instruction gives at most a few guesses, and none is ever taken back, so this ends.
    loop {
        let trace = flow::trace(sandbox, &own, listing, &graph, &guesses)?;
        let known = guesses.len();
        let verdict = rules::check(sandbox, &own, &graph, trace, &mut guesses);
        if guesses.len() == known {
            return verdict;
        }
    }
}
