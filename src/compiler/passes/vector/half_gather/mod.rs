//! Replaces look-ups in a table of every half-precision float with conversions.
//!
//! before: four times `table[half]`, gathered into a vector or stored in a row
//! after:  `if flag { convert(load of four halves) } else { the code as it was }`
//!
//! The flag belongs to the memory. The runtime sets it once it has compared all 65,536 entries
//! with what the conversion gives, which also shows that no look-up can trap. It is tested
//! before the innermost loop if nothing in that loop can clear it, and otherwise before the
//! look-ups. The host's writes, bulk operations and the stores that [`survey`] names clear it.
//!
//! Sound on one assumption, which `exact` withdraws: once it has been compared, the table is not
//! overwritten by another module or through a pointer that [`pointers`] cannot relate to it.
//!
//! Declines when the data segments hold another table there, when the table's address goes to
//! memory, a global or an unknown function, when the halves are not consecutive, and when a
//! store, a call or another kind of trap lies between their loads.
//!
//! [`rounding`] handles the opposite direction, which needs no table.

mod lookups;
mod place;
mod pointers;
mod rewrite;
mod rounding;
mod survey;
mod versions;

use std::collections::{BTreeMap, BTreeSet};

use cranelift_codegen::ir::{Block, Function, Inst, Opcode};

pub use survey::survey;

use self::lookups::{Destination, Group, Halves};
use crate::compiler::ir::Env;
use crate::compiler::ir::analysis::{Flow, block_of, few_and_all, instructions_in, loops_around};
use crate::compiler::ir::dead_code::remove_dead;
use crate::compiler::passes::Unit;
use crate::target::Cpu;

pub const NAME: &str = "half-gather";

/// A larger loop is not copied.
const MOST_INSTRUCTIONS: usize = 8192;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let (env, func) = (unit.env, &mut *unit.func);
    if env.options.exact {
        return 0;
    }
    // Without the instruction, the software rounding is as good as any.
    let roundings = if unit.cpu == Cpu::X86_64 {
        0
    } else {
        rounding::run(func)
    };
    if env.plan.half_tables.tables.is_empty() || find(env, func).is_empty() {
        return roundings;
    }
    remove_dead(func);
    let groups = find(env, func);
    let guarded = regions(func, &groups);
    let regions: Vec<_> = guarded.iter().map(|(region, _)| region.clone()).collect();
    let mut lengths = BTreeMap::new();
    versions::fork(func, &regions, |func, position, fork| {
        let members = &guarded[position].1;
        let is_row = |&member: &usize| matches!(groups[member].destination, Destination::Row(_));
        let (table, has_row) = (groups[members[0]].table, members.iter().any(is_row));
        let length = rewrite::test_flag(env, func, table, fork, has_row);
        lengths.extend(members.iter().map(|&it| (groups[it].span[1], length)));
    });

    // Forking renames values, so the groups are read again. The copies' are not among `lengths`.
    let chosen = |func: &Function| {
        let mut groups = find(env, func);
        groups.retain(|group| lengths.contains_key(&group.span[1]));
        groups
    };
    let mut rows = Vec::new();
    for group in chosen(func) {
        if let (Destination::Row(floats), Halves::Consecutive { lowest, .. }) =
            (group.destination, group.halves)
        {
            let length = lengths[&group.span[1]].expect("a row asks for it");
            rows.push((group.span, lowest, floats[0], length));
        }
    }
    let regions = Vec::from_iter(rows.iter().map(|row| versions::isolate(func, row.0)));
    versions::fork(func, &regions, |func, position, fork| {
        let (_, halves, floats, length) = &rows[position];
        rewrite::test_row(func, halves, floats, *length, fork);
    });

    let tested: BTreeSet<Inst> = rows.iter().map(|row| row.0[1]).collect();
    let mut groups = chosen(func);
    groups.retain(|group| {
        matches!(group.destination, Destination::Vector(_)) || tested.contains(&group.span[1])
    });
    let spare = groups
        .iter()
        .flat_map(|group| rewrite::convert(env, func, group))
        .collect();
    rewrite::remove_unused(func, spare);
    remove_dead(func);
    roundings + groups.len() as u64
}

fn find(env: &Env<'_>, func: &Function) -> Vec<Group> {
    let mut groups = lookups::groups(env, func);
    groups.retain(|group| env.plan.half_tables.tables.contains(&group.table));
    groups
}

/// Whether the flag may be clear after it, or another thread's clearing may come into view.
fn may_clear(func: &Function, inst: Inst) -> bool {
    use Opcode::*;
    let opcode = func.dfg.insts[inst].opcode();
    let is_atomic = matches!(
        opcode,
        AtomicLoad | AtomicStore | Fence | AtomicRmw | AtomicCas
    );
    opcode.is_call() || is_atomic && !place::is_bookkeeping(func, inst)
}

/// The regions that one test of the flag covers, each with the positions of its groups.
fn regions(func: &mut Function, groups: &[Group]) -> Vec<(versions::Region, Vec<usize>)> {
    let flow = Flow::new(func);
    let loops = flow.loops(func);
    let enclosing = |block| loops_around(&loops, block).map(|found| loops.loop_header(found));
    // By header.
    let mut blocks: BTreeMap<Block, Vec<Block>> = BTreeMap::new();
    for group in groups {
        let innermost = enclosing(block_of(func, group.span[1])).next();
        blocks.extend(innermost.map(|found| (found, Vec::new())));
    }
    for block in flow.forward() {
        for around in enclosing(block) {
            blocks.entry(around).and_modify(|blocks| blocks.push(block));
        }
    }
    let keeps_flag = |inst| !may_clear(func, inst);
    blocks.retain(|_, blocks| {
        few_and_all(instructions_in(func, blocks), MOST_INSTRUCTIONS, keeps_flag)
    });

    let mut in_loops: BTreeMap<Block, Vec<usize>> = BTreeMap::new();
    let mut spans: Vec<([Inst; 2], Vec<usize>)> = Vec::new();
    for (position, group) in groups.iter().enumerate() {
        let block = block_of(func, group.span[1]);
        let same_table = |members: &[usize]| {
            members
                .first()
                .is_none_or(|&first| groups[first].table == group.table)
        };
        if let Some(outermost) = enclosing(block)
            .filter(|around| blocks.contains_key(around))
            .last()
        {
            let members = in_loops.entry(outermost).or_default();
            members.extend(same_table(members).then_some(position));
            continue;
        }
        let order = |a: Inst, b: Inst| func.layout.pp_cmp(a, b);
        let Some((span, members)) = spans
            .last_mut()
            .filter(|(span, _)| func.layout.inst_block(span[1]) == Some(block))
        else {
            spans.push((group.span, vec![position]));
            continue;
        };
        let mut gap = std::iter::successors(Some(span[1]), |&inst| func.layout.next_inst(inst))
            .take_while(|&inst| order(inst, group.span[0]).is_lt());
        if order(group.span[0], span[0]).is_ge() && same_table(members) && gap.all(keeps_flag) {
            span[1] = group.span[1];
            members.push(position);
        } else if order(span[1], group.span[0]).is_lt() {
            spans.push((group.span, vec![position]));
        }
    }
    let loops = in_loops
        .into_iter()
        .map(|(found, members)| (blocks[&found].clone(), members));
    // Last first, so that splitting a block moves each instruction only once.
    let spans = spans
        .into_iter()
        .rev()
        .map(|(span, members)| (versions::isolate(func, span), members));
    loops.chain(spans).collect()
}
