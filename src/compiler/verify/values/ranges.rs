//! Intervals for forms: from the arithmetic that gives them, and from the facts on the way.

use super::facts::Fact;
use super::{Atom, AtomId, Linear, Range, Values};
use crate::compiler::verify::flow::{Block, Node, Value};
use crate::compiler::verify::op::{Binary, Cond, Resize};

/// How many atoms one question follows, one inside the other.
const DEEPEST: u32 = 14;
/// A merge of more ways is not looked into.
pub const MOST_WAYS: usize = 24;
/// How many blocks up a contradiction is looked for.
const FARTHEST: usize = 24;

/// For an atom that is computed from forms, given theirs.
pub fn of_operation(atom: &Atom, mut range: impl FnMut(&Linear) -> Range) -> Range {
    let anything = Range::unsigned(64);
    let (op, a, b) = match atom {
        Atom::Low(bits, form) => return range(form).wrapped(Range::unsigned(*bits)),
        Atom::Sum(form) => return range(form).wrapped(anything),
        Atom::Signed(bits, form) => return range(form).wrapped(Range::signed(*bits)),
        Atom::Binary(op, a, b) => (op, range(a).wrapped(anything), range(b).wrapped(anything)),
        _ => return anything,
    };
    let all_bits = (1i128 << (128 - (a.max | b.max).leading_zeros())) - 1;
    match op {
        Binary::And => Range::new(0, a.max.min(b.max)),
        Binary::Or => Range::new(a.min.max(b.min), all_bits.min(a.max + b.max)),
        Binary::Xor => Range::new(0, all_bits.min(a.max + b.max)),
        Binary::ShiftRight => Range::new(a.min >> b.max.min(64), a.max >> b.min.min(64)),
        Binary::Quotient => Range::new(0, a.max / b.min.max(1)),
        Binary::Remainder => Range::new(0, (b.max - 1).max(0)),
        Binary::Mul if a.max.saturating_mul(b.max) <= anything.max => {
            Range::new(a.min * b.min, a.max * b.max)
        }
        Binary::Mul | Binary::Add | Binary::Sub => anything,
    }
}

/// What so many bits may be, modulo their size, if they stand so to a number in `other`.
fn allowed(cond: Cond, other: Range, bits: u8) -> Option<Range> {
    let (all, signed) = (Range::unsigned(bits), Range::signed(bits));
    let (other, other_signed) = (other.wrapped(all), other.wrapped(signed));
    Some(match cond {
        Cond::Equal => other,
        Cond::Unequal => Range::new(1, all.max).shifted(other.as_number()?),
        Cond::Below => Range::new(0, other.max - 1),
        Cond::AtMost => Range::new(0, other.max),
        Cond::Above => Range::new(other.min + 1, all.max),
        Cond::AtLeast => Range::new(other.min, all.max),
        Cond::Less => Range::new(signed.min, other_signed.max - 1),
        Cond::LessOrEqual => Range::new(signed.min, other_signed.max),
        Cond::Greater => Range::new(other_signed.min + 1, signed.max),
        Cond::GreaterOrEqual => Range::new(other_signed.min, signed.max),
        Cond::Negative | Cond::NotNegative | Cond::Unknown => return None,
    })
}

impl Values<'_> {
    pub fn range(&mut self, form: &Linear, at: Block) -> Range {
        self.bound(form, at, DEEPEST)
    }

    pub(super) fn range_of_node(&mut self, value: Value) -> Range {
        let names = &self.trace.names;
        match names.node(value) {
            Node::UpTo(most) => Range::new(0, most),
            Node::Resize(Resize::Zero, bits, _) => Range::unsigned(bits),
            Node::Select(_, _, arms) if arms.iter().all(|arm| names.is_narrow(*arm)) => {
                Range::unsigned(32)
            }
            _ => Range::unsigned(if names.is_narrow(value) { 32 } else { 64 }),
        }
    }

    fn bound(&mut self, form: &Linear, at: Block, depth: u32) -> Range {
        if depth == 0 || form.terms.is_empty() || !self.spend() {
            return self.atoms.range(form);
        }
        let range = form.range(|atom| self.bound_atom(atom, at, depth - 1));
        match form.as_offset() {
            Some(_) => range,
            None => self.narrow(form, range, at, depth),
        }
    }

    fn bound_atom(&mut self, id: AtomId, at: Block, depth: u32) -> Range {
        let is_general = self.facts.assumed.is_empty();
        match self.ranges.get(&(id, at)) {
            Some(&(looked, range)) if is_general && looked >= depth => return range,
            _ => {}
        }
        let range = self.look_into(id, at, depth);
        if is_general {
            self.ranges.insert((id, at), (depth, range));
        }
        range
    }

    fn look_into(&mut self, id: AtomId, at: Block, depth: u32) -> Range {
        let (atom, mut range) = (self.atom(id).clone(), self.atoms[id].range);
        range = range.intersection(of_operation(&atom, |form| self.bound(form, at, depth)));
        let chosen = match &atom {
            Atom::Opaque(value) => Some((*value, 64)),
            Atom::Low(bits, form) => match self.as_atom(form) {
                Some(Atom::Opaque(value)) => Some((*value, *bits)),
                _ => None,
            },
            _ => None,
        };
        if let Some(choices) = chosen.and_then(|(it, bits)| self.choices(it, bits, at, depth)) {
            range = range.intersection(choices);
        }
        if let Some(most) = self.bound_by_accesses(id, at) {
            range = range.intersection(Range::new(range.min, most));
        }
        self.narrow(&Linear::atom(id), range, at, depth)
    }

    /// Around so many bits of all that a conditional move or a merge chooses from.
    fn choices(&mut self, value: Value, bits: u8, at: Block, depth: u32) -> Option<Range> {
        if let Node::Select(cond, flags, arms) = self.trace.names.node(value) {
            let fact = self.comparison(flags, cond);
            let [a, b] = [0, 1].map(|side| {
                let arm = self.unsigned(arms[side], bits);
                let fact = fact.clone().map(|fact| fact.when(side == 0));
                self.assuming(fact, |this| this.bound(&arm, at, depth))
            });
            return Some(a.union(b));
        }
        let operands = self.trace.names.operands(value);
        (1..=MOST_WAYS).contains(&operands.len()).then_some(())?;
        if let Some(known) = self.merges.get(&(value, bits)) {
            return Some(*known);
        }
        let (operands, block) = (operands.to_vec(), self.trace.names.home(value));
        // Around a cycle, nothing is known of it yet.
        self.merges.insert((value, bits), Range::unsigned(bits));
        let ways = operands.into_iter().zip(self.graph.predecessors(block));
        let ranges = ways.map(|(operand, from)| {
            let operand = self.unsigned(operand, bits);
            self.earlier(|this| this.bound(&operand, *from, depth))
        });
        let range = ranges.reduce(Range::union)?;
        self.merges.insert((value, bits), range);
        Some(range)
    }

    /// Applies the comparisons of whatever differs from `form` by a constant.
    fn narrow(&mut self, form: &Linear, mut range: Range, at: Block, depth: u32) -> Range {
        for fact in self.facts(form, at).iter().rev() {
            for (side, cond, other) in fact.both_ways() {
                let distance = self.atoms.distance(form, side, fact.bits);
                if let Some(distance) = distance.and_then(|it| it.as_number())
                    && let Some(allowed) =
                        allowed(cond, self.bound(other, at, depth / 3), fact.bits)
                {
                    let restricted = range.restricted(allowed.shifted(distance), fact.bits);
                    range = restricted.unwrap_or(range);
                }
            }
        }
        range
    }

    pub(super) fn is_refuted(&mut self, fact: &Fact, at: Block) -> bool {
        let [a, b] = [0, 1].map(|side| self.range(&fact.sides[side], at));
        let allowed = allowed(fact.cond, b, fact.bits);
        allowed.is_some_and(|allowed| a.restricted(allowed, fact.bits).is_none())
    }

    /// Whether a branch on the way to this block can never go that way.
    pub fn is_unreachable(&mut self, at: Block) -> bool {
        self.graph.upwards(at).take(FARTHEST).any(|block| {
            self.refuel();
            let (Some(fact), Some((from, _))) = (self.on_entering(block), self.graph[block].way)
            else {
                return false;
            };
            self.earlier(|this| this.is_refuted(&fact, from) || this.contradicts(&fact, from))
        })
    }
}
