//! What must have held to get to a block: the branches taken, and the accesses that did not fault.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Atom, AtomId, Linear, Values};
use crate::compiler::verify::flow::{Block, Node, Scopes, Value};
use crate::compiler::verify::op::Cond;

/// How many of the nearest comparisons of an atom are looked at.
const MOST_FACTS: usize = 24;
/// How many blocks above a conditional move a branch on the same condition is looked for.
const NEAR: usize = 6;

/// Two forms that are exactly the compared bits, and how the first stands to the second.
#[derive(Clone)]
pub struct Fact {
    pub cond: Cond,
    pub bits: u8,
    pub sides: Rc<[Linear; 2]>,
}

impl Fact {
    pub fn when(mut self, holds: bool) -> Self {
        self.cond = if holds {
            self.cond
        } else {
            self.cond.negated()
        };
        self
    }

    /// Each side, how it stands to the other, and the other.
    pub fn both_ways(&self) -> [(&Linear, Cond, &Linear); 2] {
        let [a, b] = &*self.sides;
        [(a, self.cond, b), (b, self.cond.swapped(), a)]
    }
}

#[derive(Default)]
pub struct Facts {
    /// Under each root, what the branches that compare it say when they are taken.
    branches: FxHashMap<AtomId, Scopes<Fact>>,
    /// The blocks below this have been filed.
    filed: Block,
    /// Accesses that are not filed yet: the index, its scale, the most that both come to, and where.
    pending: Vec<(Value, u8, u64, Block)>,
    /// Upper bounds that hold after an access.
    accessed: FxHashMap<AtomId, Scopes<u64>>,
    /// What holds in the case that is being looked at.
    pub assumed: Vec<Fact>,
}

impl Values<'_> {
    pub fn comparison(&mut self, flags: Value, cond: Cond) -> Option<Fact> {
        use Cond::*;
        let flags = self.trace.names.resolve(flags);
        let (bits, a, b) = match (self.trace.names.node(flags), cond) {
            (_, Unknown) => return None,
            (Node::Compare(bits, a, b), _) => (bits, a, self.unsigned(b, bits)),
            (Node::Test(bits, a), Equal | Unequal | Negative | NotNegative) => {
                (bits, a, Linear::number(0))
            }
            _ => return None,
        };
        let cond = match (cond, b.as_number()) {
            (Negative, Some(0)) => Less,
            (NotNegative, Some(0)) => GreaterOrEqual,
            (Negative | NotNegative, _) => return None,
            _ => cond,
        };
        let sides = Rc::new([self.unsigned(a, bits), b]);
        Some(Fact { cond, bits, sides })
    }

    /// What the branch that alone leads to this block says.
    pub fn on_entering(&mut self, block: Block) -> Option<Fact> {
        let (from, is_taken) = self.graph[block].way?;
        let (flags, cond) = self.trace.branches[from as usize]?;
        Some(self.comparison(flags, cond)?.when(is_taken))
    }

    /// Whether a condition holds, if a branch has just tested it.
    pub(super) fn decided(&mut self, flags: Value, cond: Cond, at: Block) -> Option<bool> {
        let asked = self.comparison(flags, cond)?;
        let (a, cond, b) = asked.both_ways()[0];
        if cond == Cond::Equal && a == b {
            return Some(true);
        }
        self.graph.upwards(at).take(NEAR).find_map(|block| {
            let fact = self.on_entering(block).filter(|it| it.bits == asked.bits)?;
            let ways = fact.both_ways().into_iter();
            let mut same = ways.filter(|way| (way.0, way.2) == (a, b)).map(|way| way.1);
            let found = same.find(|it| *it == cond || *it == cond.negated());
            found.map(|it| it == cond)
        })
    }

    fn file_branches(&mut self, up_to: Block) {
        while self.facts.filed < up_to {
            let block = self.facts.filed;
            self.facts.filed += 1;
            let branch = self.trace.branches[block as usize];
            let Some(fact) = branch.and_then(|(flags, cond)| self.comparison(flags, cond)) else {
                continue;
            };
            let [first, second] = [0, 1].map(|side| self.atoms.roots(&fact.sides[side]));
            let second = second.into_iter().filter(|root| !first.contains(root));
            let length = self.length_beside_number(&fact);
            for root in first.iter().copied().chain(second).chain(length) {
                let scopes = self.facts.branches.entry(root).or_default();
                scopes.push(self.graph, block, fact.clone());
            }
        }
    }

    /// A comparison of a length with a number is found under nothing else.
    fn length_beside_number(&mut self, fact: &Fact) -> Option<AtomId> {
        let (_, _, other) = (fact.both_ways().into_iter()).find(|way| way.0.terms.is_empty())?;
        let &Atom::Measured(extent, _) = self.atom(other.as_offset()?.0) else {
            return None;
        };
        self.intern(Atom::Length(extent)).as_atom()
    }

    /// The branches above `at` that compare something of `form`, the nearest first.
    fn branches_above(&mut self, form: &Linear, at: Block) -> SmallVec<[(Block, Fact); 8]> {
        self.file_branches(at);
        let mut found = SmallVec::<[(Block, Fact); 8]>::new();
        for root in self.atoms.roots(form) {
            let scopes = self.facts.branches.get(&root).into_iter();
            let above = scopes.flat_map(|scopes| scopes.at(self.graph, at));
            let above = above.filter(|(block, _)| *block != at).take(MOST_FACTS);
            found.extend(above.map(|(block, fact)| (block, fact.clone())));
        }
        found.sort_by_key(|(block, _)| std::cmp::Reverse(*block));
        found.dedup_by_key(|(block, _)| *block);
        found
    }

    /// Whether the branch that ends `from` was taken, if only one way leads on to `at`.
    fn way(&self, from: Block, at: Block) -> Option<bool> {
        let mut ways = self.graph[from].successors.iter();
        let way = ways.find(|way| self.graph.dominates(**way, at))?;
        self.graph[*way].way.map(|(_, is_taken)| is_taken)
    }

    /// Those that speak of something in `form`, the nearest first.
    pub(super) fn facts(&mut self, form: &Linear, at: Block) -> SmallVec<[Fact; 8]> {
        let above = self.branches_above(form, at).into_iter();
        let above = above.filter_map(|(from, fact)| Some(fact.when(self.way(from, at)?)));
        self.facts.assumed.iter().cloned().chain(above).collect()
    }

    /// The blocks above `at` where the ways meet again that a comparison of `form` has parted.
    pub(super) fn meetings(&mut self, form: &Linear, at: Block) -> SmallVec<[Block; 8]> {
        let (graph, above) = (self.graph, self.branches_above(form, at).into_iter());
        let parted = above.filter(|(from, _)| self.way(*from, at).is_none());
        let meeting = |(from, _)| graph.children(from).find(|it| graph.dominates(*it, at));
        parted.filter_map(meeting).collect()
    }

    /// Notes that `index << shift` is at most `most` from here on. Accesses must come in order, each
    /// after its own proof.
    pub fn note_access(&mut self, index: Value, shift: u8, most: u64, at: Block) {
        self.facts.pending.push((index, shift, most, at));
    }

    pub(super) fn bound_by_accesses(&mut self, atom: AtomId, at: Block) -> Option<u64> {
        for (index, shift, most, block) in std::mem::take(&mut self.facts.pending) {
            if let Some(atom) = self.form(index).as_atom() {
                let scopes = self.facts.accessed.entry(atom).or_default();
                scopes.push(self.graph, block, most >> shift);
            }
        }
        let above = self.facts.accessed.get(&atom)?.at(self.graph, at);
        above.take(MOST_FACTS).map(|(_, most)| *most).min()
    }

    /// Takes a fact to hold, if there is one, until the result is given to [`Self::retract`].
    pub fn assume(&mut self, fact: Option<Fact>) -> usize {
        let before = self.facts.assumed.len();
        self.facts.assumed.extend(fact);
        before
    }

    pub fn is_assuming(&self) -> bool {
        !self.facts.assumed.is_empty()
    }

    pub fn retract(&mut self, before: usize) {
        self.facts.assumed.truncate(before);
    }

    pub fn assuming<T>(&mut self, fact: Option<Fact>, answer: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.assume(fact);
        let answer = answer(self);
        self.retract(before);
        answer
    }

    /// Answers for an earlier time, when the same atoms may have stood for other numbers.
    pub fn earlier<T>(&mut self, answer: impl FnOnce(&mut Self) -> T) -> T {
        let assumed = std::mem::take(&mut self.facts.assumed);
        let answer = answer(self);
        self.facts.assumed = assumed;
        answer
    }
}
