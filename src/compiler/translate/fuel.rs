//! Counting instructions, as docs/fuel.md defines it.
//!
//! The count is ordinary arithmetic on a local, and each check an ordinary trap. Both are placed by
//! the module's own text, so any pass that keeps a program's meaning keeps its fuel too.
//!
//! Costs are added up here, and taken from the local as late as possible. A label takes over what
//! its first branch owes, so only the other branches to it compute anything.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, InstructionData, Value, types::I64};
use wasmparser::{Operator, OperatorsReader};

use super::function::Translator;
use super::locals::Local;
use crate::abi::TrapCode;
use crate::compiler::ir::Region;
use crate::compiler::ir::fuel::{self, FREE_TURNS};
use crate::compiler::ir::matching::definition;

const BYTES_FOR_ONE: u32 = 64;
/// Starts every vector instruction.
const VECTOR_PREFIX: u8 = 0xfd;

#[derive(Default)]
pub(super) struct Fuel {
    /// Present if the module counts fuel.
    pub local: Option<Local>,
    /// What has run, and has not been taken from the local.
    pub owed: i64,
    /// The cost of one turn, if the loop that is about to start has [`FREE_TURNS`].
    pub kernel: Option<i64>,
}

fn cost(operator: &Operator<'_>) -> i64 {
    use Operator::*;
    match operator {
        Nop | Unreachable | Block { .. } | Loop { .. } | Else | End => 0,
        Try { .. } | TryTable { .. } | Catch { .. } | CatchAll | Delegate { .. } => 0,
        _ => 1,
    }
}

/// The cost of a loop's body, if that has a vector instruction and no branch or call but a last
/// one that repeats it.
fn kernel_cost(mut body: OperatorsReader<'_>, bytes: &[u8]) -> Option<i64> {
    use Operator::*;
    let (mut total, mut has_vectors) = (0, false);
    loop {
        let (operator, offset) = body.read_with_offset().ok()?;
        total += cost(&operator);
        match operator {
            BrIf { relative_depth: 0 } => {
                return (has_vectors && matches!(body.read(), Ok(End))).then_some(total);
            }
            Block { .. } | Loop { .. } | If { .. } | Try { .. } | TryTable { .. } | End => break,
            Br { .. } | BrIf { .. } | BrTable { .. } | BrOnNull { .. } | BrOnNonNull { .. } => {
                break;
            }
            Call { .. } | CallIndirect { .. } | CallRef { .. } => break,
            _ => has_vectors |= bytes[offset as usize] == VECTOR_PREFIX,
        }
    }
    None
}

impl Translator<'_> {
    pub(super) fn start_fuel(&mut self) {
        if self.env.options.fuel {
            self.fuel.local = Some(self.new_local(I64));
            self.load_fuel();
        }
    }

    /// For the instruction that comes next, which `rest` follows.
    pub(super) fn charge(&mut self, operator: &Operator<'_>, rest: &OperatorsReader<'_>) {
        if self.fuel.local.is_some() {
            self.fuel.owed += cost(operator);
            if let Operator::Loop { .. } = operator {
                self.fuel.kernel = kernel_cost(rest.clone(), self.env.module.bytes);
            }
        }
    }

    /// For a bulk instruction that has moved `count` items of this size.
    pub(super) fn charge_for(&mut self, count: Value, item_bytes: u32) {
        let shift = i64::from((BYTES_FOR_ONE / item_bytes).ilog2());
        let Some(local) = self.fuel.local.filter(|_| self.reachable) else {
            return;
        };
        if let Some(count) = self.known(count).filter(|it| *it <= u32::MAX.into()) {
            self.fuel.owed += count as i64 >> shift;
            return;
        }
        let (left, count) = (self.get_local(local), self.widen(count));
        let price = self.ins().ushr_imm_u(count, shift);
        let left = self.ins().isub(left, price);
        self.set_local(local, left);
    }

    /// Changes the local so that `owed` is what remains to be taken from it.
    pub(super) fn settle_fuel(&mut self, owed: i64) {
        let due = std::mem::replace(&mut self.fuel.owed, owed) - owed;
        if let Some(local) = self.fuel.local.filter(|_| due != 0) {
            let left = self.get_local(local);
            let left = self.ins().iadd_imm_s(left, -due);
            self.set_local(local, left);
        }
    }

    fn fuel_left(&mut self) -> Option<Value> {
        self.settle_fuel(0);
        Some(self.get_local(self.fuel.local?))
    }

    /// Before a call, a throw or a trap.
    pub(super) fn save_fuel(&mut self) {
        let Some(left) = self.fuel_left() else { return };
        let (context, offset) = (self.context, fuel::offset(&self.env));
        let is_as_loaded = matches!(
            definition(self.builder.func, left),
            Some((_, InstructionData::Load { arg, .. })) if arg == context
        );
        if !is_as_loaded {
            let flags = Region::Slots.trusted(self.builder.func);
            self.ins().store(flags, left, context, offset);
        }
    }

    /// After a call, and where an exception is caught.
    pub(super) fn load_fuel(&mut self) {
        if let Some(local) = self.fuel.local {
            let flags = Region::Slots.trusted(self.builder.func);
            let (context, offset) = (self.context, fuel::offset(&self.env));
            let left = self.ins().load(I64, flags, context, offset);
            self.set_local(local, left);
            self.fuel.owed = 0;
        }
    }

    /// Traps if less is left than `least`, or than nothing.
    pub(super) fn check_fuel(&mut self, least: Option<Value>) {
        if let Some(left) = self.fuel_left() {
            let least = least.unwrap_or_else(|| self.ins().iconst(I64, 0));
            let is_out = self.ins().icmp(IntCC::SignedLessThan, left, least);
            self.trap_if(is_out, TrapCode::OutOfFuel);
        }
    }

    /// Before the jump into a loop. Gives the bound for the check at its head.
    pub(super) fn fuel_before_loop(&mut self) -> Option<Value> {
        let (left, turn) = (self.fuel_left()?, self.fuel.kernel.take()?);
        let (after_free_turns, zero) = (
            self.ins().iadd_imm_s(left, -turn * FREE_TURNS as i64),
            self.ins().iconst(I64, 0),
        );
        Some(self.ins().smin(after_free_turns, zero))
    }

    /// At the start of a body, inlined or not. Without this, recursion could go unchecked.
    pub(super) fn check_fuel_on_entry(&mut self, function: u32) {
        let facts = &self.env.facts.functions[function as usize];
        if !facts.calls.is_empty() || facts.calls_indirectly || facts.has_tail_call {
            self.check_fuel(None);
        }
    }

    /// At the end of one.
    pub(super) fn return_fuel(&mut self) {
        self.check_fuel(None);
        self.save_fuel();
    }
}
