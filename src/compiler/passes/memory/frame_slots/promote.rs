//! Replaces the accesses of slots with SSA values.

use std::rc::Rc;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Inst, Value};
use rustc_hash::FxHashMap;

use super::frame::Frame;
use super::slots::{Slots, members};
use crate::compiler::ir::analysis::{Flow, successors, terminator};
use crate::compiler::ir::build::{Piece, Pieces, assemble, before, edit_edges, replace_load};

/// What each slot holds. Bytes are only cut out of a value when something needs them alone.
type Contents = Rc<Vec<Option<Piece>>>;

const WRITTEN: &str = "a slot that may be read unwritten stays in memory";

pub fn promote(func: &mut Function, flow: &Flow, frame: &Frame, slots: &Slots) {
    let mut at_end: SecondaryMap<Block, Contents> = SecondaryMap::new();
    for block in flow.forward() {
        let mut contents = match flow.dominators.idom(block) {
            Some(dominator) => at_end[dominator].clone(),
            None => Rc::new(vec![None; slots.all.len()]),
        };
        for slot in members(slots.parameters[block]) {
            let parameter = func.dfg.append_block_param(block, slots.all[slot].ty);
            Rc::make_mut(&mut contents)[slot] = Some(Piece::whole(func, parameter));
        }
        for inst in func.layout.block_insts(block).collect::<Vec<Inst>>() {
            let Some(covered) = slots.accesses.get(&inst).cloned() else {
                continue;
            };
            let found = &frame.accesses[&inst];
            if let Some(value) = found.access.stored() {
                // It may have been a load of the frame itself.
                let value = func.dfg.resolve_aliases(value);
                for slot in covered {
                    Rc::make_mut(&mut contents)[slot] = Some(Piece {
                        value,
                        from: (slots.all[slot].start - found.start) as u32,
                        bytes: slots.all[slot].ty.bytes(),
                    });
                }
                if !slots.kept_stores.contains(&inst) {
                    func.layout.remove_inst(inst);
                }
            } else {
                let pieces: Pieces = covered.map(|slot| contents[slot].expect(WRITTEN)).collect();
                replace_load(func, &found.access, &pieces);
            }
        }
        pass_on(func, slots, block, &contents);
        at_end[block] = contents;
    }
}

/// Gives each edge from `block` the arguments for its target's new parameters.
fn pass_on(func: &mut Function, slots: &Slots, block: Block, contents: &Contents) {
    let branch = terminator(func, block);
    let needed = successors(func, block).fold(0, |set, next| set | slots.parameters[next]);
    let cursor = &mut before(func, branch);
    let values: FxHashMap<usize, Value> = members(needed)
        .map(|slot| {
            let piece = contents[slot].expect(WRITTEN);
            (slot, assemble(cursor, slots.all[slot].ty, &[piece]))
        })
        .collect();
    edit_edges(func, branch, |_, edge, pool| {
        let needed = members(slots.parameters[edge.block(pool)]);
        edge.extend(needed.map(|slot| values[&slot]), pool);
    });
}
