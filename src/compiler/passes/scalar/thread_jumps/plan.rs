//! Decides which versions each block gets, and which of them each edge leads to.

use std::collections::BTreeMap;

use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::{Block, Function, InstructionData, Opcode};
use cranelift_codegen::traversals::Dfs;
use smallvec::{SmallVec, smallvec};

use super::known::Known;
use super::tested::Tested;
use crate::compiler::ir::analysis::{back_edges, edges, terminator};

/// Instructions that are copied on the way to a branch, constants and jumps included.
const LONGEST: usize = 16;

pub struct Version {
    pub of: Block,
    /// The position of the only edge that it keeps of a branch.
    pub outcome: Option<usize>,
    /// The version that each of its edges leads to.
    pub next: SmallVec<[usize; 2]>,
}

/// An edge that has not yet been given to a version of its target.
#[derive(Clone)]
struct Arrival {
    from: usize,
    position: usize,
    known: Known,
    /// The outcome of the next branch, if the block before was copied for its sake.
    outcome: Option<usize>,
}

/// A block's first version is the one that keeps its branch, if any does.
pub fn plan(func: &Function, tested: &Tested) -> Vec<Version> {
    let order = Vec::from_iter(Dfs::new().post_order_iter(func));
    let closing = back_edges(func, order.iter().rev().copied());
    let mut heads = EntitySet::new();
    heads.extend(func.layout.entry_block());
    heads.extend(closing.into_iter().map(|[_, head]| head));
    let mut planner = Planner {
        func,
        tested,
        heads,
        arrivals: SecondaryMap::new(),
        versions: Vec::new(),
    };
    let mut head_versions = Vec::new();
    for block in order.into_iter().rev() {
        if planner.heads.contains(block) {
            head_versions.push((block, planner.versions.len()));
            planner.add(block, Known::default(), None);
        } else {
            planner.split(block);
        }
    }
    for (head, version) in head_versions {
        let arrivals = std::mem::take(&mut planner.arrivals[head]);
        planner.connect(&arrivals, version);
    }
    planner.versions
}

struct Planner<'a> {
    func: &'a Function,
    tested: &'a Tested,
    heads: EntitySet<Block>,
    arrivals: SecondaryMap<Block, Vec<Arrival>>,
    versions: Vec<Version>,
}

impl Planner<'_> {
    fn split(&mut self, block: Block) {
        let arrivals = std::mem::take(&mut self.arrivals[block]);
        let is_announced = arrivals.iter().any(|arrival| arrival.outcome.is_some());
        let way = (arrivals.len() > 1)
            .then(|| self.way_to_branch(block))
            .flatten();
        if way.is_none() && !is_announced {
            return self.add_for(block, &arrivals, None);
        }
        let mut groups: BTreeMap<Option<usize>, Vec<Arrival>> = BTreeMap::new();
        for arrival in arrivals {
            let outcome =
                (arrival.outcome).or_else(|| self.foresee(way.as_ref()?, arrival.known.clone()));
            groups.entry(outcome).or_default().push(arrival);
        }
        for (outcome, arrivals) in groups {
            self.add_for(block, &arrivals, outcome);
        }
    }

    /// The blocks from `block` to the next branch, if they may be copied.
    fn way_to_branch(&self, mut block: Block) -> Option<SmallVec<[Block; 4]>> {
        let (func, mut way, mut room) = (self.func, SmallVec::new(), LONGEST);
        while !self.heads.contains(block) {
            way.push(block);
            for inst in func.layout.block_insts(block) {
                room = room.checked_sub(1)?;
                match func.dfg.insts[inst] {
                    InstructionData::Jump { destination, .. } => {
                        block = destination.block(&func.dfg.value_lists)
                    }
                    InstructionData::Brif { .. } | InstructionData::BranchTable { .. } => {
                        return Some(way);
                    }
                    data if data.opcode().is_call() || data.opcode().is_terminator() => {
                        return None;
                    }
                    _ => {}
                }
            }
        }
        None
    }

    fn foresee(&self, way: &[Block], mut known: Known) -> Option<usize> {
        let (last, before) = way.split_last()?;
        for block in before {
            known.cross(self.func, self.tested, *block);
            known.pass(
                self.func,
                self.tested,
                edges(self.func, terminator(self.func, *block))[0],
            );
        }
        known.cross(self.func, self.tested, *last);
        known.outcome(self.func, terminator(self.func, *last))
    }

    fn connect(&mut self, arrivals: &[Arrival], version: usize) {
        for arrival in arrivals {
            self.versions[arrival.from].next[arrival.position] = version;
        }
    }

    fn add_for(&mut self, block: Block, arrivals: &[Arrival], outcome: Option<usize>) {
        if let Some((first, others)) = arrivals.split_first() {
            let mut known = first.known.clone();
            others.iter().for_each(|other| known.meet(&other.known));
            self.connect(arrivals, self.versions.len());
            self.add(block, known, outcome);
        }
    }

    /// `foreseen` is the outcome of the next branch, in this block or after its jump.
    fn add(&mut self, block: Block, mut known: Known, foreseen: Option<usize>) {
        let (func, last) = (self.func, terminator(self.func, block));
        known.cross(func, self.tested, block);
        let (outcome, announced) = match func.dfg.insts[last].opcode() {
            Opcode::Jump => (None, foreseen),
            _ => (foreseen.or_else(|| known.outcome(func, last)), None),
        };
        let edges = edges(func, last);
        let kept = outcome.map_or(0..edges.len(), |only| only..only + 1);
        for (position, original) in kept.clone().enumerate() {
            let (mut known, target) = (known.clone(), edges[original].block(&func.dfg.value_lists));
            if !self.heads.contains(target) {
                known.take(func, last, original);
                known.pass(func, self.tested, edges[original]);
            }
            self.arrivals[target].push(Arrival {
                from: self.versions.len(),
                position,
                known,
                outcome: announced,
            });
        }
        self.versions.push(Version {
            of: block,
            outcome,
            next: smallvec![0; kept.len()],
        });
    }
}
