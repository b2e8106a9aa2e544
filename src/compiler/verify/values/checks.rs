//! Finds the comparison that the translator put before an access, which takes no search for a proof.

use rustc_hash::FxHashSet;

use super::facts::Fact;
use super::{Atom, Linear, Values};
use crate::compiler::verify::flow::Block;
use crate::compiler::verify::op::Cond;

/// How many blocks are searched where no one comparison lies on all the ways.
const MOST_BLOCKS: usize = 2_000;
/// How often that search goes on from a merge to what it merges.
const MOST_MERGES: usize = 16;
/// No memory is as large, and three such numbers add up without wrapping.
const FAR: i128 = 1 << 60;

impl Values<'_> {
    /// Whether one comparison above `at` keeps the lowest 64 bits of `offset` at or below a limit.
    pub fn is_checked(&mut self, offset: &Linear, limits: &[Linear], at: Block) -> bool {
        self.has_cover(offset, 0, limits, at)
    }

    /// The same for an offset that rises with the turns of a loop which is entered from `at`. If it
    /// starts low and travels little, then it cannot wrap, and only its end counts.
    pub fn is_checked_for_each_turn(
        &mut self,
        offset: &Linear,
        limits: &[Linear],
        at: Block,
    ) -> bool {
        let mut terms = offset.terms.iter();
        let Some(&(turns, step @ 1..)) =
            terms.find(|it| matches!(self.atom(it.0), Atom::Turns(..)))
        else {
            return false;
        };
        let Some(travel) = self.most_turns(turns).and_then(|most| most.times(step)) else {
            return false;
        };
        let (start, far) = (offset.without(turns), [Linear::number(FAR)]);
        self.refuel();
        (self.atoms.range(&travel).max <= FAR || self.range(&travel, at).max <= FAR)
            && (self.is_plainly_within(&start, &far) || self.is_checked(&start, &far, at))
            && (start.add(1, &travel)).is_some_and(|end| self.has_cover(&end, FAR, limits, at))
    }

    /// The same with a comparison on each way, as after a block has been copied. The limits must
    /// be the same everywhere.
    pub fn is_checked_on_each_way(
        &mut self,
        offset: &Linear,
        limits: &[Linear],
        at: Block,
    ) -> bool {
        let (mut offsets, mut seen) = (vec![offset.clone()], FxHashSet::default());
        let mut pending = vec![(at, 0)];
        self.refuel();
        while let Some((block, which)) = pending.pop() {
            let offset = offsets[which].clone();
            if !seen.insert((block, which))
                || (self.on_entering(block)).is_some_and(|it| self.covers(&it, &offset, 0, limits))
            {
                continue;
            } else if seen.len() > MOST_BLOCKS || offsets.len() > MOST_MERGES {
                return false;
            }
            let ways = self.graph.predecessors(block);
            if self.atoms.home(&offset) < block {
                pending.extend(ways.iter().map(|from| (*from, which)));
                continue;
            } else if ways.len() < 2 {
                return false;
            }
            for (way, &from) in ways.iter().enumerate() {
                let Some(earlier) = self.on_way(&offset, block, way) else {
                    return false;
                };
                if !self.is_plainly_within(&earlier, limits)
                    && !self.earlier(|it| it.is_checked(&earlier, limits, from))
                {
                    let known = offsets.iter().position(|it| *it == earlier);
                    pending.push((from, known.unwrap_or(offsets.len())));
                    offsets.extend(known.is_none().then_some(earlier));
                }
            }
        }
        true
    }

    fn is_plainly_within(&mut self, offset: &Linear, limits: &[Linear]) -> bool {
        let exact = self.low(64, offset.clone());
        limits.iter().any(|it| self.is_plainly_at_most(&exact, it))
    }

    fn has_cover(&mut self, offset: &Linear, headroom: i128, limits: &[Linear], at: Block) -> bool {
        let nearest = self.nearest_facts(offset, at);
        (nearest.iter()).any(|it| self.covers(it, offset, headroom, limits))
            || (self.facts(offset, at).iter()).any(|it| self.covers(it, offset, headroom, limits))
    }

    /// An offset lies at most as far above the greater side as it does above the lesser. It may
    /// also lie below, by as much as can be added to it without wrapping: its `headroom`.
    fn covers(&self, fact: &Fact, offset: &Linear, headroom: i128, limits: &[Linear]) -> bool {
        let covers = |(lesser, cond, greater): (&Linear, Cond, &Linear)| {
            let gap = match (cond, fact.bits) {
                (Cond::Below, 64) => 1,
                (Cond::AtMost, 64) => 0,
                _ => return false,
            };
            let distance =
                (offset.minus(lesser)).and_then(|it| self.atoms.open(it, Linear::as_number));
            distance
                .filter(|it| *it >= -headroom)
                .is_some_and(|distance| {
                    let most = greater.clone().plus(distance - gap);
                    limits.iter().any(|it| self.is_plainly_at_most(&most, it))
                })
        };
        fact.both_ways().into_iter().any(covers)
    }
}
