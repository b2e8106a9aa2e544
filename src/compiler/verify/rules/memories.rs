//! Whether an offset lies in a memory, or at least in its reservation.

use smallvec::{SmallVec, smallvec};

use super::Rules;
use crate::abi::context::GUARD_BYTES;
use crate::compiler::verify::flow::Block;
use crate::compiler::verify::values::{Atom, Attempt, Extent, HARD, Linear, QUICK, Values};
use crate::compiler::verify::{Proof, require};

pub const OUTSIDE_MEMORY: &str = "an access may lie outside its memory";

/// An access with this much of the guard to spare vouches for those a little above it.
const ROOM: i128 = 1 << 20;
/// How many earlier accesses are asked to.
const MOST_VOUCHERS: usize = 8;

/// Each place must meet one of its goals, which are forms that are at most zero.
type Argument = SmallVec<[(Block, SmallVec<[Linear; 2]>); 1]>;

impl Rules<'_> {
    /// For `count` bytes, which is a form that is its own value. What `may_fault` can end in a guard.
    pub(super) fn require_in_memory(
        &mut self,
        memory: u32,
        offset: &Linear,
        count: &Linear,
        may_fault: bool,
        block: Block,
    ) -> Proof {
        let values = &mut self.values;
        let length = values.intern(Atom::Length(Extent::Memory(memory)));
        if !may_fault || self.sandbox.guarded_bytes(memory).is_none() {
            let is_inside = ends_by(values, &[length], offset, count, block);
            return require(is_inside, OUTSIDE_MEMORY);
        }
        let terms = offset.clone().plus(-offset.constant);
        let earlier = self.roomy.entry((memory, terms)).or_default();
        let mut vouchers = earlier.at(self.graph, block).take(MOST_VOUCHERS);
        if vouchers.any(|(_, start)| (0..ROOM / 2).contains(&(offset.constant - start))) {
            return Ok(());
        }
        drop(vouchers);
        let guard = values.intern(Atom::Reserved(memory)).plus(GUARD_BYTES);
        // The length of a 32-bit memory is known to lie below its reservation.
        let is_64 = self.sandbox.module.memories[memory as usize].is_64;
        let limits = [guard.clone().plus(-ROOM), length];
        let limits = &limits[..1 + usize::from(is_64)];
        if ends_by(values, limits, offset, count, block) {
            if !values.is_assuming() && block == values.block {
                earlier.push(self.graph, block, offset.constant);
            }
            return Ok(());
        }
        let is_inside = ends_by(values, &[guard], offset, count, block);
        require(is_inside, OUTSIDE_MEMORY)
    }
}

/// Whether `count` bytes at this offset end at or before one of the limits.
fn ends_by(
    values: &mut Values<'_>,
    limits: &[Linear],
    offset: &Linear,
    count: &Linear,
    block: Block,
) -> bool {
    let lasts = limits.iter().filter_map(|it| it.minus(count));
    let lasts = SmallVec::<[_; 2]>::from_iter(lasts.filter(|_| count.terms.is_empty()));
    if values.is_checked(offset, &lasts, block) {
        return true;
    }
    let ways = (count.terms.is_empty())
        .then(|| values.in_turns(offset))
        .flatten();
    let is_checked = |values: &mut Values<'_>, ways: &[(Block, Linear)]| {
        (ways.iter()).all(|(from, it)| values.is_checked_for_each_turn(it, &lasts, *from))
    };
    if (ways.iter()).any(|ways| values.earlier(|values| is_checked(values, ways))) {
        return true;
    }
    let place = |values: &mut Values<'_>, at: Block, offset: Linear| {
        let end = values.low(64, offset).add(1, count);
        let goals = limits.iter().filter_map(|it| end.as_ref()?.minus(it));
        (at, goals.collect())
    };
    let sealed = Some(values.sealed(offset.clone())).filter(|it| it != offset);
    let mut here = SmallVec::<[Argument; 2]>::new();
    for offset in [offset.clone()].into_iter().chain(sealed) {
        here.push(smallvec![place(values, block, offset)]);
    }
    let each_turn: Option<Argument> =
        ways.map(|ways| (ways.into_iter().map(|(from, it)| place(values, from, it))).collect());
    let succeeds = |values: &mut Values<'_>, attempt: Attempt| {
        let holds = |values: &mut Values<'_>, argument: &Argument| {
            (argument.iter())
                .all(|(at, goals)| goals.iter().any(|it| values.attempt(it, attempt, *at)))
        };
        (each_turn.iter()).any(|argument| values.earlier(|values| holds(values, argument)))
            || here.iter().any(|argument| holds(values, argument))
    };
    QUICK.into_iter().any(|it| succeeds(values, it))
        || !lasts.is_empty() && values.is_checked_on_each_way(offset, &lasts, block)
        || HARD.into_iter().any(|it| succeeds(values, it))
}
