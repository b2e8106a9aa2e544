//! What is known of values.
//!
//! A value's *form* is a sum of atoms that equals it modulo 2⁶⁴. An *atom* is an integer that no
//! such sum expresses: an argument, a load, a merge, or the low bits of another form. Equal
//! computations give the same atom, so a comparison of one register also speaks of its copies.
//! Since values are assigned once, what holds on entering a block holds in all that it dominates.

mod atoms;
mod checks;
mod facts;
mod forms;
mod linear;
mod loops;
mod prove;
mod ranges;
mod sites;

use rustc_hash::FxHashMap;

pub use atoms::{Atom, Base, Extent};
pub use linear::{AtomId, Linear, Range};
pub use prove::{Attempt, HARD, QUICK};
pub use sites::Site;

use super::Sandbox;
use super::contract::Contract;
use super::flow::{Block, Graph, Trace, Value};

pub struct Values<'a> {
    sandbox: &'a Sandbox<'a>,
    own: &'a Contract,
    graph: &'a Graph,
    pub trace: Trace<'a>,
    /// That of the current duty.
    pub block: Block,
    atoms: atoms::Atoms,
    forms: forms::Forms,
    facts: facts::Facts,
    /// The first merge that was met of each block and operands.
    twins: FxHashMap<(Block, Vec<Value>), Value>,
    most_turns: FxHashMap<AtomId, Option<Linear>>,
    /// How many forms are being worked out, one for the other.
    nesting: u32,
    /// The steps that are left for the current question. Without any, answers are only vaguer.
    fuel: u32,
    /// For the current question, the ranges of so many bits of merges.
    merges: FxHashMap<(Value, u8), Range>,
    /// For the same, those of atoms in blocks, with how deep each was looked into.
    ranges: FxHashMap<(AtomId, Block), (u32, Range)>,
}

/// The steps that one question may take, which keeps the whole in proportion to the code.
const FUEL: u32 = 3_000;

impl<'a> Values<'a> {
    pub fn new(
        sandbox: &'a Sandbox<'a>,
        own: &'a Contract,
        graph: &'a Graph,
        trace: Trace<'a>,
    ) -> Self {
        Self {
            sandbox,
            own,
            graph,
            block: 0,
            atoms: atoms::Atoms::default(),
            forms: forms::Forms::default(),
            facts: facts::Facts::default(),
            trace,
            twins: FxHashMap::default(),
            most_turns: FxHashMap::default(),
            nesting: 0,
            fuel: 0,
            merges: FxHashMap::default(),
            ranges: FxHashMap::default(),
        }
    }

    /// Starts a question.
    pub fn refuel(&mut self) {
        self.fuel = FUEL;
        if !(self.merges.is_empty() && self.ranges.is_empty()) {
            self.merges.clear();
            self.ranges.clear();
        }
    }

    fn spend(&mut self) -> bool {
        self.fuel = self.fuel.saturating_sub(1);
        self.fuel > 0
    }

    /// The number that so many bits of the value must be in this block.
    pub fn known(&mut self, value: Value, bits: u8, at: Block) -> Option<i128> {
        let form = self.unsigned(value, bits);
        self.range(&form, at).as_number()
    }
}
