//! Exceptions, in both encodings.
//!
//! A call inside a `try` has one catch-all edge, to a block that compares tags and falls through
//! to the enclosing `try` or throws again. So the runtime only has to find the nearest such call.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use wasmparser::{Catch, Operator};

use super::calls::Callee;
use super::control::Kind;
use super::function::Translator;
use super::glue;
use super::traps::NEVER;
use crate::abi::TrapCode;
use crate::abi::context::Thrown;
use crate::compiler::ir::{POINTER, Region, Stub, Symbol};

#[derive(Default)]
pub(super) struct Try {
    /// Receives the [`Thrown`]. It is made when something inside first needs it.
    landing: Option<Block>,
    clauses: Vec<Catch>,
    /// Where an exception goes on to that no legacy clause so far has matched.
    unmatched: Option<(Block, Value)>,
    /// The `exnref` that the current legacy clause has caught.
    caught: Option<Value>,
}

impl Translator<'_> {
    pub(super) fn exception(&mut self, operator: &Operator<'_>) -> bool {
        match *operator {
            Operator::Try { blockty } => self.open(blockty, Kind::Try(Try::default())),
            Operator::TryTable { ref try_table } => {
                self.open(
                    try_table.ty,
                    Kind::Try(Try {
                        clauses: try_table.catches.clone(),
                        ..Try::default()
                    }),
                );
            }
            Operator::Catch { tag_index } => self.legacy_clause(Some(tag_index)),
            Operator::CatchAll => self.legacy_clause(None),
            Operator::Delegate { relative_depth } => {
                self.finish_try(Some(self.frame_at(relative_depth + 1)));
                self.end();
            }
            Operator::Throw { tag_index } => {
                let values = self.pop_canonical(self.env.module.tag_type(tag_index).params.len());
                let slots = self.throw_slots(values.len());
                glue::store_slots(&mut self.cursor(), &values, slots);
                let tag = self.context_field(POINTER, self.env.layout.tag(tag_index));
                self.throw(Stub::Throw, &[tag, slots]);
            }
            Operator::ThrowRef => {
                let exnref = self.pop();
                self.trap_unless(exnref, TrapCode::NullReference);
                self.throw(Stub::Rethrow, &[exnref]);
            }
            Operator::Rethrow { relative_depth } => {
                let caught = self.try_at(self.frame_at(relative_depth)).caught;
                self.throw(Stub::Rethrow, &[caught.expect("`rethrow` names a clause")]);
            }
            _ => return false,
        }
        true
    }

    fn try_at(&mut self, frame: usize) -> &mut Try {
        match &mut self.frames[frame].kind {
            Kind::Try(state) => state,
            _ => unreachable!("the body was validated"),
        }
    }

    /// One stack slot serves every `throw` in the function.
    fn throw_slots(&mut self, count: usize) -> Value {
        let wanted = glue::slots(count);
        let slot = *self
            .throw_slots
            .get_or_insert_with(|| self.builder.create_sized_stack_slot(wanted.clone()));
        let size = &mut self.builder.func.sized_stack_slots[slot].size;
        *size = wanted.size.max(*size);
        self.ins().stack_addr(POINTER, slot, 0)
    }

    fn throw(&mut self, stub: Stub, arguments: &[Value]) {
        let callee = self.import_callee(Symbol::Stub(stub), || stub.signature());
        self.emit_call(
            Callee::Direct(callee),
            &[&[self.context], arguments].concat(),
            true,
        );
        self.ins().trap(NEVER);
        self.reachable = false;
    }

    /// The block that catches what is thrown inside `frame`.
    pub(super) fn landing(&mut self, frame: usize) -> Option<Block> {
        let catcher = self.frames[frame].catcher?;
        if self.try_at(catcher).landing.is_none() {
            let block = self.builder.create_block();
            self.builder.append_block_param(block, POINTER);
            self.builder.set_cold_block(block);
            self.try_at(catcher).landing = Some(block);
        }
        self.try_at(catcher).landing
    }

    /// Ends the innermost `try`'s current arm, and goes on with the exception that is still
    /// unmatched, if there can be one.
    fn next_unmatched(&mut self) -> Option<Value> {
        let frame = self.frames.len() - 1;
        self.frames[frame].catcher = self.frames[frame - 1].catcher;
        let state = self.try_at(frame);
        let (landing, unmatched) = (state.landing.take(), state.unmatched.take());
        let (block, thrown) = landing
            .map(|block| (block, self.builder.block_params(block)[0]))
            .or(unmatched)?;
        self.leave_arm();
        self.continue_in(block);
        self.load_fuel();
        Some(thrown)
    }

    fn thrown_field(&mut self, thrown: Value, offset: usize) -> Value {
        let flags = Region::Slots.trusted(self.builder.func);
        self.ins().load(POINTER, flags, thrown, offset as i32)
    }

    /// Goes on where `thrown` has `tag`, with its values pushed. Returns the block for the rest.
    fn match_tag(&mut self, thrown: Value, tag: u32) -> Block {
        let found = self.thrown_field(thrown, offset_of!(Thrown, tag));
        let wanted = self.context_field(POINTER, self.env.layout.tag(tag));
        let matches = self.ins().icmp(IntCC::Equal, found, wanted);
        let (matched, rest) = (self.builder.create_block(), self.builder.create_block());
        self.ins().brif(matches, matched, &[], rest, &[]);
        self.continue_in(matched);
        let slots = self.thrown_field(thrown, offset_of!(Thrown, values));
        let types = &self.env.module.tag_type(tag).params;
        let values = glue::load_slots(&mut self.cursor(), types, slots);
        self.stack.extend(values);
        rest
    }

    fn legacy_clause(&mut self, tag: Option<u32>) {
        let Some(thrown) = self.next_unmatched() else {
            return self.leave_arm();
        };
        let unmatched = tag.map(|tag| (self.match_tag(thrown, tag), thrown));
        let caught = Some(self.thrown_field(thrown, offset_of!(Thrown, exnref)));
        let state = self.try_at(self.frames.len() - 1);
        (state.unmatched, state.caught) = (unmatched, caught);
    }

    /// Tries the innermost `try`'s clauses, and passes what is left to the handler around it, or
    /// to the one inside `delegate`.
    pub(super) fn finish_try(&mut self, delegate: Option<usize>) {
        let frame = self.frames.len() - 1;
        let Some(thrown) = self.next_unmatched() else {
            return;
        };
        for clause in std::mem::take(&mut self.try_at(frame).clauses) {
            let (Catch::One { label, .. }
            | Catch::OneRef { label, .. }
            | Catch::All { label }
            | Catch::AllRef { label }) = clause;
            let rest = match clause {
                Catch::One { tag, .. } | Catch::OneRef { tag, .. } => {
                    Some(self.match_tag(thrown, tag))
                }
                Catch::All { .. } | Catch::AllRef { .. } => None,
            };
            if matches!(clause, Catch::OneRef { .. } | Catch::AllRef { .. }) {
                let exnref = self.thrown_field(thrown, offset_of!(Thrown, exnref));
                self.push(exnref);
            }
            self.branch_aside(self.frame_at(label + 1));
            self.stack.truncate(self.frames[frame].height);
            let Some(rest) = rest else { return };
            self.continue_in(rest);
        }
        self.frames[frame].catcher = self.frames[delegate.unwrap_or(frame)].catcher;
        if let Some(outer) = self.landing(frame) {
            self.ins().jump(outer, &[thrown.into()]);
            self.reachable = false;
        } else {
            let exnref = self.thrown_field(thrown, offset_of!(Thrown, exnref));
            self.throw(Stub::Rethrow, &[exnref]);
        }
    }
}
