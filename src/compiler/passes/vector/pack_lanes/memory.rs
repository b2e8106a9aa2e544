//! Finds the 32-bit loads and stores of a block that lie next to each other in fours.

use cranelift_codegen::ir::{Block, Function, Inst, Opcode, Value, types::I32};
use rustc_hash::FxHashMap;

use super::Lanes;
use crate::compiler::ir::Env;
use crate::compiler::ir::analysis::Access;
use crate::compiler::ir::matching::is_pure;

/// Four accesses by ascending address, and what they load or store.
pub struct Group {
    pub accesses: [Access; 4],
    pub values: Lanes,
}

/// Stores by one address, none of which overlap, with only arithmetic between them.
pub struct Run {
    pub first: Inst,
    pub groups: Vec<Group>,
    pub may_trap: bool,
}

#[derive(Default)]
pub struct Neighbours {
    pub loads: Vec<Group>,
    /// The position in `loads` and the lane of each loaded value.
    pub loaded: FxHashMap<Value, (usize, u8)>,
    pub longest_run: Option<Run>,
    /// By address, the furthest offset that is known to be accessible.
    accessible: FxHashMap<Value, i64>,
}

impl Neighbours {
    pub fn find(env: &Env<'_>, func: &Function, block: Block) -> Self {
        let mut found = Self::default();
        let mut like: Vec<Access> = Vec::new();
        for inst in func
            .layout
            .block_insts(block)
            .filter(|it| !is_pure(func, *it))
        {
            let access = Access::of(env, func, inst);
            let continues = |last: &Access| match (access, last.stored()) {
                (Some(access), None) => access.stored().is_none(),
                (Some(access), Some(_)) => {
                    access.stored().is_some() && access.spelled.address == last.spelled.address
                }
                (None, _) => false,
            };
            if !like.last().is_none_or(continues) {
                found.group(func, &mut like);
                like.clear();
            }
            like.extend(access);
        }
        found
    }

    /// `accesses` are all loads or all stores, in their order.
    fn group(&mut self, func: &Function, accesses: &mut [Access]) {
        let (first, are_stores) = (accesses[0].inst, accesses[0].stored().is_some());
        let start = |it: &Access| i64::from(it.spelled.offset);
        let end = |it: &Access| start(it) + i64::from(it.bytes);
        accesses.sort_by_key(|it| (it.spelled.address, it.spelled.offset));
        let groups = fours(func, accesses);
        if !are_stores {
            for group in groups {
                let places = (0..4).map(|lane| (self.loads.len(), lane));
                self.loaded.extend(group.values.into_iter().zip(places));
                self.loads.push(group);
            }
        } else if accesses.is_sorted_by(|a, b| end(a) <= start(b))
            && groups.len() > self.longest_run.as_ref().map_or(0, |it| it.groups.len())
        {
            let is_known = |it: &Access| {
                start(it) >= 0 && self.accessible.get(&it.spelled.address) >= Some(&end(it))
            };
            self.longest_run = Some(Run {
                first,
                groups,
                may_trap: !accesses.iter().all(is_known),
            });
        }
        for access in accesses.iter().filter(|it| start(it) >= 0) {
            let furthest = self.accessible.entry(access.spelled.address).or_default();
            *furthest = end(access).max(*furthest);
        }
    }
}

fn fours(func: &Function, mut sorted: &[Access]) -> Vec<Group> {
    let value = |access: &Access| {
        let value = access
            .stored()
            .unwrap_or_else(|| func.dfg.first_result(access.inst));
        let is_whole = matches!(
            func.dfg.insts[access.inst].opcode(),
            Opcode::Load | Opcode::Store
        );
        Some(value).filter(|value| is_whole && func.dfg.value_type(*value) == I32)
    };
    let adjoin = |a: &Access, b: &Access| {
        a.spelled.address == b.spelled.address
            && a.spelled.offset.checked_add(4) == Some(b.spelled.offset)
    };
    let mut groups = Vec::new();
    while let Some(&accesses) = sorted.first_chunk::<4>() {
        let taken = match accesses.each_ref().map(value) {
            [Some(a), Some(b), Some(c), Some(d)] if accesses.is_sorted_by(adjoin) => {
                groups.push(Group {
                    accesses,
                    values: [a, b, c, d],
                });
                4
            }
            _ => 1,
        };
        sorted = &sorted[taken..];
    }
    groups
}
