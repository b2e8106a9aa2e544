//! Decides which checks remain, how wide they are and where they stand.

use cranelift_codegen::ir::{Block, Function, Inst, InstructionData, Opcode, Value};
use rustc_hash::FxHashMap;

use super::check::Check;
use crate::abi::context::RESERVED_BYTES;
use crate::compiler::ir::Env;
use crate::compiler::ir::analysis::{Flow, Limit, Ranges, least_length};
use crate::compiler::ir::matching::{either_order, home, is_pure};
use crate::compiler::ir::planted::Bug;
use crate::compiler::translate::RESERVATION_SLACK;

/// How far apart the indices of one group may lie.
const WIDEST: u64 = 1 << 16;
/// How many of a root's latest proofs are tried.
const MOST_PROOFS: usize = 8;

#[derive(Default)]
pub struct Plan {
    /// Every check that is there now.
    pub found: Vec<Inst>,
    /// What replaces them.
    pub groups: Vec<Group>,
}

pub struct Group {
    /// If this passes, all the members do.
    pub hull: Check,
    /// Whether, if it fails, one of them does.
    pub is_exact: bool,
    pub members: Vec<(Inst, Check)>,
    pub before: Inst,
    pub is_hoisted: bool,
}

/// In the blocks that `block` dominates, the `reach` bytes from `root + start` need no check.
struct Proof {
    block: Block,
    start: u64,
    reach: u64,
}

type Key = (Limit, Option<Value>);

struct Planner<'a> {
    env: &'a Env<'a>,
    func: &'a Function,
    flow: &'a Flow,
    ranges: Ranges<'a>,
    proofs: FxHashMap<Key, Vec<Proof>>,
    plan: Plan,
}

pub fn plan(env: &Env<'_>, func: &Function) -> Plan {
    let flow = &Flow::new(func);
    // What a check implies must not be used, for it may go.
    let ranges = Ranges::from_branches(func, flow);
    let mut planner = Planner {
        env,
        func,
        flow,
        ranges,
        proofs: FxHashMap::default(),
        plan: Plan::default(),
    };
    let mut unvisited = Vec::from_iter(func.layout.entry_block());
    while let Some(block) = unvisited.pop() {
        planner.visit(block);
        unvisited.extend(flow.dominators.children(block));
    }
    planner.plan
}

impl Planner<'_> {
    fn visit(&mut self, block: Block) {
        let func = self.func;
        // The groups since which all has been quiet, and the way in if the whole block has.
        let mut open: FxHashMap<Key, usize> = FxHashMap::default();
        let mut way_in = self.jump_into_loop(block);
        for inst in func.layout.block_insts(block) {
            let Some(check) = Check::of(self.env, func, inst) else {
                if !is_pure(func, inst)
                    && !matches!(func.dfg.insts[inst], InstructionData::Load { .. })
                {
                    (open, way_in) = (FxHashMap::default(), None);
                }
                continue;
            };
            self.plan.found.push(inst);
            if self.is_in_range(&check, inst) || self.is_proved(&check, inst, block) {
                continue;
            }
            let key = (check.limit, check.root);
            if !open
                .get(&key)
                .is_some_and(|group| self.join(*group, inst, check))
            {
                let is_invariant = check.root.is_none_or(|root| home(func, root) != block);
                let hoisted = way_in.filter(|_| is_invariant);
                open.insert(key, self.plan.groups.len());
                self.plan.groups.push(Group {
                    hull: if hoisted.is_some() {
                        check.moved()
                    } else {
                        check
                    },
                    is_exact: true,
                    members: vec![(inst, check)],
                    before: hoisted.unwrap_or(inst),
                    is_hoisted: hoisted.is_some(),
                });
            }
            let group = &self.plan.groups[open[&key]];
            let (start, reach) = match check.limit {
                Limit::Length(_) if group.is_exact => (group.hull.start, group.hull.extent),
                Limit::Length(_) => (check.start, check.extent),
                // The index that is checked in the end may lie below this one.
                Limit::Reservation(_) => (check.start, RESERVATION_SLACK - 2 * WIDEST),
            };
            self.proofs.entry(key).or_default().push(Proof {
                block,
                start,
                reach,
            });
        }
    }

    /// If `block` heads a loop, the one instruction that enters it, provided that goes nowhere else.
    fn jump_into_loop(&self, block: Block) -> Option<Inst> {
        let (around, entering): (Vec<_>, Vec<_>) = (self.flow.cfg.pred_iter(block))
            .partition(|from| self.flow.dominators.block_dominates(block, from.block));
        match entering[..] {
            [ref only]
                if !around.is_empty()
                    && self.func.dfg.insts[only.inst].opcode() == Opcode::Jump =>
            {
                Some(only.inst)
            }
            _ => None,
        }
    }

    fn is_in_range(&mut self, check: &Check, at: Inst) -> bool {
        let (min, max) = check.root.map_or((0, 0), |root| {
            let range = self.ranges.at(self.func, root, at);
            (range.min, range.max)
        });
        let mask = check.mask(self.func);
        let [low, high] = [min, max].map(|root| root.wrapping_add(check.start) & mask);
        low <= high
            && match check.limit {
                Limit::Length(memory) => high
                    .checked_add(check.extent)
                    .is_some_and(|end| end <= least_length(self.env, memory)),
                Limit::Reservation(_) => high < RESERVED_BYTES,
            }
    }

    /// By a check of its root, or of one operand if the root is a sum whose other one is small.
    fn is_proved(&mut self, check: &Check, at: Inst, block: Block) -> bool {
        let mut parts =
            (check.root.into_iter()).flat_map(|root| either_order(self.func, root, Opcode::Iadd));
        self.covers(check, check.root, 0, block)
            || parts.any(|[root, addend]| {
                self.proofs.contains_key(&(check.limit, Some(root))) && {
                    let addend = self.ranges.at(self.func, addend, at).max;
                    self.covers(check, Some(root), addend, block)
                }
            })
    }

    /// Whether `check` passes with any root from `root` to `root + addend`.
    fn covers(&mut self, check: &Check, root: Option<Value>, addend: u64, block: Block) -> bool {
        let (mask, dominators) = (check.mask(self.func), &self.flow.dominators);
        let Some(proofs) = self.proofs.get_mut(&(check.limit, root)) else {
            return false;
        };
        // Blocks are visited down the dominator tree, so what no longer holds is on top.
        while proofs
            .pop_if(|proof| !dominators.block_dominates(proof.block, block))
            .is_some()
        {}
        proofs.iter().rev().take(MOST_PROOFS).any(|proof| {
            let distance = check.start.wrapping_sub(proof.start) & mask;
            let extent = check.extent * u64::from(!Bug::AccessesHaveNoSize.is_planted());
            dominators.block_dominates(proof.block, block)
                && u128::from(distance) + u128::from(addend) + u128::from(extent)
                    <= proof.reach.into()
        })
    }

    fn join(&mut self, group: usize, inst: Inst, check: Check) -> bool {
        let (group, mask) = (&mut self.plan.groups[group], check.mask(self.func));
        let distance = |low: &Check, high: &Check| high.start.wrapping_sub(low.start) & mask;
        let (low, high) = if distance(&group.hull, &check) <= WIDEST {
            (group.hull, check)
        } else {
            (check, group.hull)
        };
        let (distance, first) = (distance(&low, &high), group.members[0].1);
        if distance > WIDEST || first.start.wrapping_sub(low.start) & mask > WIDEST {
            return false;
        }
        let mut extent = 0;
        if let Limit::Length(memory) = check.limit {
            extent = low.extent.max(high.extent.saturating_add(distance));
            // A 64-bit check takes the extent from the length, which must not wrap.
            if mask == u64::MAX && extent > least_length(self.env, memory) {
                return false;
            }
            // No 64-bit memory comes near the largest index.
            let largest = self.env.memory(memory).maximum_bytes();
            group.is_exact &=
                distance == 0 || mask == u64::MAX || largest.saturating_add(distance) <= mask;
        }
        group.hull = Check {
            index: group.hull.index.filter(|_| low.start == group.hull.start),
            start: low.start,
            extent,
            ..group.hull
        };
        group.members.push((inst, check));
        true
    }
}
