//! Proves that a form is at most zero, by a short search. Each step leaves a goal that implies the
//! one before.

use smallvec::SmallVec;

use self::Care::*;
use super::facts::Fact;
use super::ranges::MOST_WAYS;
use super::{Atom, AtomId, Linear, Range, Values};
use crate::compiler::verify::flow::{Block, Node};
use crate::compiler::verify::op::{Binary, Cond};

/// The most steps, one after the other.
const LONGEST: u32 = 5;
/// How many blocks up a meeting of ways is looked for, each of which may have a comparison.
const NEAR: usize = 8;

/// Where a goal is to hold, and how hard to try.
#[derive(Clone, Copy)]
struct Search {
    at: Block,
    steps: u32,
    care: Care,
}

/// Each costs far more than the one before.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Care {
    /// Only the last few branches count.
    Near,
    Far,
    /// Ranges draw on facts too.
    Thorough,
}

/// So many steps with so much care.
#[derive(Clone, Copy)]
pub struct Attempt(u32, Care);

/// A search that fails takes far longer than one that succeeds, so they come in this order.
pub const QUICK: [Attempt; 5] = [
    Attempt(0, Near),
    Attempt(1, Near),
    Attempt(2, Near),
    Attempt(1, Far),
    Attempt(0, Thorough),
];
pub const HARD: [Attempt; 7] = [
    Attempt(2, Far),
    Attempt(3, Far),
    Attempt(1, Thorough),
    Attempt(2, Thorough),
    Attempt(3, Thorough),
    Attempt(4, Thorough),
    Attempt(LONGEST, Thorough),
];

impl Search {
    fn next(self) -> Self {
        let steps = self.steps.saturating_sub(1);
        Self { steps, ..self }
    }
}

impl Values<'_> {
    /// Whether `a <= b` in this block, as integers.
    pub fn at_most(&mut self, a: &Linear, b: &Linear, at: Block) -> bool {
        a.minus(b).is_some_and(|goal| {
            (QUICK.into_iter().chain(HARD)).any(|attempt| self.attempt(&goal, attempt, at))
        })
    }

    /// Whether the goal can be shown to be at most zero in this block.
    pub fn attempt(&mut self, goal: &Linear, Attempt(steps, care): Attempt, at: Block) -> bool {
        self.refuel();
        self.holds(goal, Search { at, steps, care })
    }

    /// Whether `a <= b` everywhere, by the ranges of their atoms.
    pub(super) fn is_plainly_at_most(&self, a: &Linear, b: &Linear) -> bool {
        a.minus(b).is_some_and(|goal| self.plainly_holds(&goal))
    }

    fn plainly_holds(&self, goal: &Linear) -> bool {
        let current = self.with_current_lengths(goal);
        self.atoms.range(current.as_ref().unwrap_or(goal)).max <= 0
    }

    /// Whether the opposite of an unsigned comparison can be proved.
    pub(super) fn contradicts(&mut self, fact: &Fact, at: Block) -> bool {
        let search = Search {
            at,
            steps: 2,
            care: Far,
        };
        let said = self.inequalities(fact, search);
        let mut opposites = said.iter().filter_map(|it| Linear::number(1).minus(it));
        opposites.any(|goal| self.holds(&goal, search))
    }

    fn estimate(&mut self, form: &Linear, search: Search) -> Range {
        match search.care {
            Thorough => self.range(form, search.at),
            Near | Far => self.atoms.range(form),
        }
    }

    fn holds(&mut self, goal: &Linear, search: Search) -> bool {
        if self.plainly_holds(goal) {
            return true;
        } else if goal.terms.is_empty() || !self.spend() {
            return false;
        } else if search.care == Thorough && self.range(goal, search.at).max <= 0 {
            return true;
        }
        search.steps > 0
            && (self.by_turns(goal, search)
                || self.by_facts(goal, search)
                || self.by_unwrapping(goal, search)
                || self.by_unshifting(goal, search)
                || self.by_cases(goal, search)
                || search.care != Near && self.by_ways(goal, search))
    }

    fn all_hold(&mut self, goals: [Option<Linear>; 2], search: Search) -> bool {
        (goals.iter()).all(|goal| {
            goal.as_ref()
                .is_some_and(|it| self.holds(it, search.next()))
        })
    }

    /// A length as it was once read is at most what it is now.
    fn with_current_lengths(&self, goal: &Linear) -> Option<Linear> {
        let &(now, owed) =
            (goal.terms.iter()).find(|it| matches!(self.atom(it.0), Atom::Length(_)))?;
        let is_read = |it| matches!(*self.atom(it), Atom::Measured(of, _) if *self.atom(now) == Atom::Length(of));
        let mut terms = goal.terms.iter();
        let &(then, _) = terms.find(|it| (1..=-owed).contains(&it.1) && is_read(it.0))?;
        goal.replace(then, &Linear::atom(now))
    }

    /// For the same reason, a form that is at most zero stays so with the goal's length in place of
    /// one that it takes away.
    fn with_length_of(&self, goal: &Linear, known: Linear) -> Linear {
        let taken = known.terms.iter().filter(|term| term.1 < 0);
        let mut pairs = taken.flat_map(|then| goal.terms.iter().map(|now| (then.0, now.0)));
        let found = pairs.find(|(then, now)| {
            matches!((self.atom(*then), self.atom(*now)), (Atom::Measured(a, _), Atom::Length(b)) if a == b)
        });
        (found.and_then(|(then, now)| known.replace(then, &Linear::atom(now)))).unwrap_or(known)
    }

    fn by_turns(&mut self, goal: &Linear, search: Search) -> bool {
        goal.terms
            .iter()
            .any(|&(atom, factor)| match *self.atom(atom) {
                Atom::Turns(..) if factor > 0 => {
                    let most = self.most_turns(atom);
                    let goal = most.and_then(|most| goal.replace(atom, &most));
                    goal.is_some_and(|goal| self.holds(&goal, search))
                }
                _ => false,
            })
    }

    /// The forms that a fact shows to be at most zero.
    fn inequalities(&mut self, fact: &Fact, search: Search) -> SmallVec<[Linear; 2]> {
        let mut found = SmallVec::new();
        for (lesser, cond, greater) in fact.both_ways() {
            let gap = match cond {
                Cond::Below => 1,
                Cond::Unequal if lesser.as_number() == Some(0) => 1,
                Cond::AtMost | Cond::Equal => 0,
                _ => continue,
            };
            found.extend(lesser.minus(greater).map(|it| it.plus(gap)));
            // The low bits of a sum are no less than the sum, unless that is too large for them.
            if let Some(Atom::Low(64, sum)) = self.as_atom(lesser).cloned()
                && self.estimate(&sum, search).max >> 64 <= 0
            {
                found.extend(sum.minus(greater).map(|it| it.plus(gap)));
            }
            // A sum that is no less than one of its two parts has not wrapped.
            if let Some(Atom::Low(64, sum) | Atom::Sum(sum)) = self.as_atom(greater)
                && let Some(rest) = self.atoms.distance(sum, lesser, 64)
                && self.shares_atoms(sum, lesser)
            {
                let rest = self.low(64, rest);
                found.extend(lesser.add(1, &rest).and_then(|sum| sum.minus(greater)));
            }
        }
        found
    }

    fn shares_atoms(&self, sum: &Linear, part: &Linear) -> bool {
        let part = self.spelled(part);
        part.terms.is_empty() || part.terms.iter().any(|term| sum.factor(term.0) != 0)
    }

    fn by_facts(&mut self, goal: &Linear, search: Search) -> bool {
        let facts = match search.care {
            Near => self.nearest_facts(goal, search.at),
            Far | Thorough => self.facts(goal, search.at),
        };
        facts.iter().any(|fact| {
            self.inequalities(fact, search).into_iter().any(|known| {
                let known = self.with_length_of(goal, known);
                self.by_inequality(goal, &known, search)
            })
        })
    }

    /// Takes a multiple of a `known` form, which is at most zero, from the goal.
    fn by_inequality(&mut self, goal: &Linear, known: &Linear, search: Search) -> bool {
        for &(atom, factor) in &goal.terms {
            let has = known.factor(atom);
            if has != 0 && factor % has == 0 && factor / has > 0 {
                let rest = goal.add(-(factor / has), known);
                if rest.is_some_and(|rest| self.holds(&rest, search.next())) {
                    return true;
                }
                break;
            }
        }
        // The low bits of a form are at most any number from zero on that agrees in those bits.
        let mut wrapping = goal.terms.iter().filter(|term| term.1 > 0);
        wrapping.any(|&(atom, factor)| {
            let bits = if self.atoms[atom].range.max >> 32 == 0 {
                32
            } else {
                64
            };
            let own = Linear::atom(atom);
            let size = self.atoms.spelled(&own, bits).terms.len();
            let mut others = known.terms.iter().filter(|term| term.1 == 1);
            others.any(|&(other, _)| {
                let other = Linear::atom(other);
                let distance = self.atoms.distance(&own, &other, bits);
                let near = distance.filter(|it| it.terms.len() <= size);
                let Some(same) = near.and_then(|distance| other.add(1, &distance)) else {
                    return false;
                };
                let rest = goal
                    .replace(atom, &same)
                    .and_then(|it| it.add(-factor, known));
                self.all_hold([rest, same.times(-1)], search)
            })
        })
    }

    /// Replaces the low bits of a form with the form, on whichever side is safe.
    fn by_unwrapping(&mut self, goal: &Linear, search: Search) -> bool {
        goal.terms.iter().any(|&(atom, factor)| {
            let (bits, inner) = match self.atom(atom).clone() {
                Atom::Low(bits, inner) => (bits, inner),
                Atom::Sum(inner) => (64, inner),
                _ => return false,
            };
            let beyond = match factor > 0 {
                true => inner.times(-1),
                false => Some(inner.clone().plus(-Range::unsigned(bits).max)),
            };
            self.all_hold([beyond, goal.replace(atom, &inner)], search)
        })
    }

    /// What was shifted down and is shifted up again has not grown.
    fn by_unshifting(&mut self, goal: &Linear, search: Search) -> bool {
        goal.terms.iter().any(|&(atom, factor)| {
            let (Atom::Binary(Binary::ShiftRight, whole, by), 1..) = (self.atom(atom), factor)
            else {
                return false;
            };
            let by = by.as_number().filter(|by| *by < 16);
            let rest = by.and_then(|by| goal.without(atom).times(1 << by));
            let goal = rest.and_then(|rest| rest.add(factor, whole));
            goal.is_some_and(|goal| self.holds(&goal, search))
        })
    }

    /// What a conditional move chooses from, each with what holds then.
    pub fn cases(&mut self, atom: AtomId) -> Option<[(Linear, Option<Fact>); 2]> {
        let (inner, bits) = match self.atom(atom) {
            Atom::Low(bits, inner) => (inner.as_atom()?, *bits),
            _ => (atom, 64),
        };
        let &Atom::Opaque(value) = self.atom(inner) else {
            return None;
        };
        let Node::Select(cond, flags, arms) = self.trace.names.node(value) else {
            return None;
        };
        let fact = self.comparison(flags, cond);
        let fact = |side| fact.clone().map(|fact| fact.when(side == 0));
        Some([0, 1].map(|side| (self.unsigned(arms[side], bits), fact(side))))
    }

    fn by_cases(&mut self, goal: &Linear, search: Search) -> bool {
        goal.terms.iter().any(|&(atom, _)| {
            self.cases(atom).is_some_and(|cases| {
                cases.into_iter().all(|(arm, fact)| {
                    let Some(goal) = goal.replace(atom, &arm) else {
                        return false;
                    };
                    self.assuming(fact, |this| this.holds(&goal, search.next()))
                })
            })
        })
    }

    /// Proves the goal at the end of each way into a block above.
    fn by_ways(&mut self, goal: &Linear, search: Search) -> bool {
        let (graph, home) = (self.graph, self.atoms.home(goal));
        let mut meetings = self.meetings(goal, search.at);
        let meets = |it: &Block| graph.predecessors(*it).len() > 1;
        let nearest = graph.upwards(search.at).take(NEAR).find(meets);
        meetings.extend(nearest.filter(|it| search.care == Thorough && !meetings.contains(it)));
        meetings.push(home);
        meetings.dedup();
        meetings.into_iter().any(|block| {
            let ways = graph.predecessors(block);
            (2..=MOST_WAYS).contains(&ways.len())
                && graph.dominates(home, block)
                && graph.dominates(block, search.at)
                && ways.iter().enumerate().all(|(way, &at)| {
                    let search = Search {
                        at,
                        ..search.next()
                    };
                    let goal = self.on_way(goal, block, way);
                    goal.is_some_and(|goal| self.earlier(|this| this.holds(&goal, search)))
                })
        })
    }

    /// The form with what comes along one way in place of each of the block's merges.
    pub(super) fn on_way(&mut self, form: &Linear, block: Block, way: usize) -> Option<Linear> {
        let mut sum = Linear::number(form.constant);
        for &(atom, factor) in &form.terms {
            let same = match self.atom(atom).clone() {
                _ if self.atoms[atom].home < block => Linear::atom(atom),
                _ if !self.spend() => return None,
                Atom::Opaque(value) => {
                    let operand = *self.trace.names.operands(value).get(way)?;
                    self.unsigned(operand, 64)
                }
                Atom::Low(bits, inner) if self.nesting < LONGEST => {
                    self.nesting += 1;
                    let inner = self.on_way(&inner, block, way);
                    self.nesting -= 1;
                    let inner = self.atoms.spelled(&inner?, 64);
                    self.low(bits, inner)
                }
                _ => return None,
            };
            sum = sum.add(factor, &same)?;
        }
        Some(sum)
    }
}
