//! Replaces a table with a few comparisons and bit tests.
//!
//! The 32-bit indices form a ring of runs, each with one edge. A test takes runs out of the ring.
//! Their indices then no longer matter, so neighbours that have one edge join across the gap.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{BlockCall, Function, InstBuilder, Value, types::I64};

use super::{Switch, same_edge};
use crate::compiler::ir::Mark;
use crate::compiler::ir::build::{Build, block_after};
use crate::compiler::ir::matching::split_constant;
use crate::profile::Profile;

const MOST_BRANCHES: usize = 4;
/// Two bit tests decide no more than this.
const MOST_RUNS: usize = 257;

#[derive(Clone, Copy)]
struct Run {
    /// It wraps around if `last` is the lower.
    first: u32,
    last: u32,
    /// A position in the list of distinct edges.
    edge: usize,
    /// How often a profile has seen it taken.
    taken: u64,
}

/// Takes the indices of `run`, or those of them whose bit is set.
#[derive(Clone, Copy)]
struct Test {
    run: Run,
    bits: Option<u64>,
}

impl Test {
    fn branches(self) -> usize {
        1 + usize::from(self.bits.is_some())
    }

    /// One test for all the runs of `edge`.
    fn of_bits(ring: &[Run], edge: usize) -> Option<Self> {
        let own = ring.iter().filter(|run| run.edge == edge);
        let first = own.clone().map(|run| run.first).min()?;
        let (mut hull, mut bits) = (
            Run {
                first,
                last: first,
                edge,
                taken: 0,
            },
            0,
        );
        for run in own {
            if run.last < run.first || run.last - first >= 64 {
                return None;
            }
            bits |= u64::MAX >> (63 - (run.last - run.first)) << (run.first - first);
            hull.last = hull.last.max(run.last);
            hull.taken += run.taken;
        }
        Some(Self {
            run: hull,
            bits: Some(bits),
        })
    }

    fn remainder(self, ring: &[Run]) -> Vec<Run> {
        joined(ring.iter().copied().filter(|run| match self.bits {
            Some(_) => run.edge != self.run.edge,
            None => run.first != self.run.first,
        }))
    }
}

fn joined(runs: impl Iterator<Item = Run>) -> Vec<Run> {
    let mut ring: Vec<Run> = Vec::new();
    for run in runs {
        match ring.last_mut().filter(|before| before.edge == run.edge) {
            Some(before) => (before.last, before.taken) = (run.last, before.taken + run.taken),
            None => ring.push(run),
        }
    }
    if let [first, .., last] = &mut ring[..]
        && first.edge == last.edge
    {
        (first.first, first.taken) = (last.first, first.taken + last.taken);
        ring.pop();
    }
    ring
}

/// The tests in order, and the edge for what passes none.
fn plan(mut ring: Vec<Run>, edges: usize) -> Option<(Vec<Test>, usize)> {
    let (mut tests, mut room) = (Vec::new(), MOST_BRANCHES);
    while ring.len() > 1 {
        let all_taken: u64 = ring.iter().map(|run| run.taken).sum();
        // A comparison removes at most two runs.
        let ranges = ring.iter().filter(|_| ring.len() <= 2 * room + 1);
        let ranges = ranges.map(|run| Test {
            run: *run,
            bits: None,
        });
        let bits = (0..edges).filter_map(|edge| Test::of_bits(&ring, edge));
        let best = bits.chain(ranges).max_by_key(|test| {
            let Run {
                first, last, taken, ..
            } = test.run;
            let removed = ring.len() - test.remainder(&ring).len();
            let needs_no_subtraction = first == last || first == 0 || last == u32::MAX;
            (
                test.bits.is_none() && 2 * taken > all_taken,
                2 * removed / test.branches(),
                test.bits.is_none(),
                taken,
                needs_no_subtraction,
                std::cmp::Reverse(first),
            )
        })?;
        room = room.checked_sub(best.branches())?;
        ring = best.remainder(&ring);
        tests.push(best);
    }
    Some((tests, ring[0].edge))
}

/// The ring, and the distinct edges.
fn runs(
    func: &Function,
    switch: &Switch,
    profile: Option<&Profile>,
) -> Option<(Vec<Run>, Vec<BlockCall>)> {
    let (offset, length) = (
        Mark::of(func, switch.inst).offset(),
        switch.entries.len() as u32,
    );
    let (mut runs, mut edges) = (Vec::new(), Vec::new());
    for (first, call) in (0..).zip(switch.entries.iter().chain([&switch.default])) {
        let known = edges.iter().position(|it| same_edge(func, *it, *call));
        let edge = known.unwrap_or(edges.len());
        if edge > MOST_BRANCHES {
            return None;
        }
        edges.extend(known.is_none().then_some(*call));
        let (last, counter) = if first == length {
            (u32::MAX, 1)
        } else {
            (first, 2 + first)
        };
        let taken = profile.map_or(0, |profile| profile.count(offset.wrapping_add(counter)));
        runs.push(Run {
            first,
            last,
            edge,
            taken,
        });
    }
    Some((joined(runs.into_iter()), edges)).filter(|(ring, _)| ring.len() <= MOST_RUNS)
}

pub fn replace(func: &mut Function, switch: &Switch, profile: Option<&Profile>) -> bool {
    let Some((ring, edges)) = runs(func, switch, profile) else {
        return false;
    };
    let Some((tests, otherwise)) = plan(ring, edges.len()) else {
        return false;
    };
    let pool = &func.dfg.value_lists;
    let edges = Vec::from_iter(
        edges
            .iter()
            .map(|it| (it.block(pool), Vec::from_iter(it.args(pool)))),
    );
    let (location, mut block) = (func.srcloc(switch.inst), switch.block);
    func.layout.remove_inst(switch.inst);
    let mut cursor = FuncCursor::new(func).with_srcloc(location).at_bottom(block);
    for Test { run, bits } in tests {
        let (next, (target, arguments)) = (block_after(cursor.func, block), &edges[run.edge]);
        let condition = match bits {
            None => is_in(&mut cursor, switch.index, run),
            Some(bits) => {
                let inside = block_after(cursor.func, block);
                let position = cursor.add(switch.index, -i64::from(run.first));
                let hull = Run {
                    first: 0,
                    last: run.last - run.first,
                    ..run
                };
                let is_inside = is_in(&mut cursor, position, hull);
                cursor.ins().brif(is_inside, inside, &[], next, &[]);
                cursor.goto_bottom(inside);
                let bits = cursor.ins().iconst(I64, bits as i64);
                let shifted = cursor.ins().ushr(bits, position);
                cursor.ins().band_imm_u(shifted, 1)
            }
        };
        cursor.ins().brif(condition, *target, arguments, next, &[]);
        block = next;
        cursor.goto_bottom(block);
    }
    cursor.ins().jump(edges[otherwise].0, &edges[otherwise].1);
    true
}

fn is_in(cursor: &mut FuncCursor<'_>, index: Value, run: Run) -> Value {
    // The guest's compiler has moved the lowest case to 0, which a comparison has no need of.
    let (source, added) = split_constant(cursor.func, index);
    let from_source = |number: u32| number.wrapping_sub(added as u32);
    let (condition, value, bound) = match run.last {
        last if last == run.first => (IntCC::Equal, source, from_source(last)),
        u32::MAX => (IntCC::UnsignedGreaterThanOrEqual, index, run.first),
        last => (
            IntCC::UnsignedLessThanOrEqual,
            cursor.add(index, -i64::from(run.first)),
            last.wrapping_sub(run.first),
        ),
    };
    cursor.ins().icmp_imm_u(condition, value, i64::from(bound))
}
