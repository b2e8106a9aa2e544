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

/// How many blocks up the easy proofs look for a comparison.
const NEAREST: usize = 4;
const ALL: u32 = u32::MAX;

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
    /// For each block, once asked for, what its branch says when it is taken.
    taken: Vec<Option<Option<Fact>>>,
    /// The same under each root that they compare.
    branches: FxHashMap<AtomId, Scopes<Fact>>,
    /// For each block, whether its branch and those of its dominators have been filed there.
    has_branches_filed: Vec<bool>,
    /// Accesses in order: the index, its scale, the most that both come to, and where.
    noted: Vec<(Value, u8, u64, Block)>,
    /// For each block, how many of its accesses have been filed. It is [`ALL`] once no more can
    /// come, and its dominators' are filed too.
    filed_accesses: Vec<u32>,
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
        Some(self.when_taken(from)?.when(is_taken))
    }

    fn when_taken(&mut self, block: Block) -> Option<Fact> {
        let (flags, cond) = self.trace.branches[block as usize]?;
        self.facts.taken.resize(self.graph.blocks.len(), None);
        if let Some(known) = &self.facts.taken[block as usize] {
            return known.clone();
        }
        let fact = self.comparison(flags, cond);
        self.facts.taken[block as usize].insert(fact).clone()
    }

    /// Whether a condition holds, if a branch has just tested it.
    pub(super) fn decided(&mut self, flags: Value, cond: Cond, at: Block) -> Option<bool> {
        let asked = self.comparison(flags, cond)?;
        let (a, cond, b) = asked.both_ways()[0];
        if cond == Cond::Equal && a == b {
            return Some(true);
        } else if cond == Cond::Equal && self.atoms.range(a).min > self.atoms.range(b).max {
            return Some(false);
        } else if let (Some(a), Some(b), Cond::Below) = (a.as_number(), b.as_number(), cond) {
            return Some(a < b);
        }
        self.graph.upwards(at).take(NEAR).find_map(|block| {
            let fact = self.on_entering(block).filter(|it| it.bits == asked.bits)?;
            let ways = fact.both_ways().into_iter();
            let mut same = ways.filter(|way| (way.0, way.2) == (a, b)).map(|way| way.1);
            let found = same.find(|it| *it == cond || *it == cond.negated());
            found.map(|it| it == cond)
        })
    }

    /// Those of the blocks that strictly dominate `at`.
    fn file_branches(&mut self, at: Block) {
        let is_filed = &mut self.facts.has_branches_filed;
        is_filed.resize(self.graph.blocks.len(), false);
        let above = self.graph.upwards(at).skip(1);
        let above = above.take_while(|it| !std::mem::replace(&mut is_filed[*it as usize], true));
        for block in Vec::from_iter(above).into_iter().rev() {
            let Some(fact) = self.when_taken(block) else {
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
        let mut ways = self.graph.successors(from).iter();
        let way = ways.find(|way| self.graph.dominates(**way, at))?;
        self.graph[*way].way.map(|(_, is_taken)| is_taken)
    }

    /// Those that speak of something in `form`, the nearest first.
    pub(super) fn facts(&mut self, form: &Linear, at: Block) -> SmallVec<[Fact; 8]> {
        let above = self.branches_above(form, at).into_iter();
        let above = above.filter_map(|(from, fact)| Some(fact.when(self.way(from, at)?)));
        self.facts.assumed.iter().cloned().chain(above).collect()
    }

    /// The same from only the last few branches, which takes no look at any other.
    pub(super) fn nearest_facts(&mut self, form: &Linear, at: Block) -> SmallVec<[Fact; 8]> {
        let (roots, mut found) = (self.atoms.roots(form), SmallVec::new());
        found.extend(self.facts.assumed.iter().cloned());
        for block in self.graph.upwards(at).take(NEAREST) {
            let is_shared = |this: &Self, side: &Linear| {
                let mut own = side.terms.iter().flat_map(|it| this.atoms[it.0].roots);
                own.any(|it| roots.contains(&it))
            };
            let fact = self.on_entering(block);
            found.extend(fact.filter(|it| it.sides.iter().any(|side| is_shared(self, side))));
        }
        found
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
        self.facts.noted.push((index, shift, most, at));
    }

    /// Those so far of `at` and of its dominators.
    fn file_accesses(&mut self, at: Block) {
        let filed = &mut self.facts.filed_accesses;
        filed.resize(self.graph.blocks.len(), 0);
        let above = (self.graph.upwards(at)).take_while(|it| filed[*it as usize] != ALL);
        for block in SmallVec::<[_; 8]>::from_iter(above).into_iter().rev() {
            let first = self.facts.noted.partition_point(|it| it.3 < block);
            let mut next = first + self.facts.filed_accesses[block as usize] as usize;
            while let Some(&(index, shift, most, _)) =
                self.facts.noted.get(next).filter(|it| it.3 == block)
            {
                next += 1;
                if let Some(atom) = self.form(index).as_atom() {
                    let scopes = self.facts.accessed.entry(atom).or_default();
                    scopes.push(self.graph, block, most >> shift);
                }
            }
            let is_over = block < self.block;
            self.facts.filed_accesses[block as usize] =
                if is_over { ALL } else { (next - first) as u32 };
        }
    }

    pub(super) fn bound_by_accesses(&mut self, atom: AtomId, at: Block) -> Option<u64> {
        (!self.facts.noted.is_empty()).then(|| self.file_accesses(at))?;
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
