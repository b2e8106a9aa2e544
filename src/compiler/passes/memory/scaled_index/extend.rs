//! Makes the 64-bit terms of addresses, each once.

use cranelift_codegen::ir::{Function, Inst, InstBuilder, InstructionData, Opcode, Value, types};
use rustc_hash::FxHashMap;

use super::terms::{Address, Term};
use crate::compiler::ir::analysis::{Access, Flow, instructions};
use crate::compiler::ir::build::{Build, before, replace_with};
use crate::compiler::ir::matching::definition;
use crate::target::Arch;

pub struct Extensions<'a> {
    flow: &'a Flow,
    /// The latest of each. Accesses come in an order that makes it the likeliest to dominate.
    terms: FxHashMap<Term, Value>,
    /// By base, term and shift.
    addresses: FxHashMap<(Value, Value, u32), Value>,
}

impl<'a> Extensions<'a> {
    pub fn new(func: &Function, flow: &'a Flow) -> Self {
        let mut terms = FxHashMap::default();
        for (inst, narrow, signed) in instructions(func).filter_map(|it| extension(func, it)) {
            let term = if signed { Term::Signed } else { Term::Unsigned };
            (terms.entry(term(narrow, types::I32))).or_insert(func.dfg.first_result(inst));
        }
        Self {
            flow,
            terms,
            addresses: FxHashMap::default(),
        }
    }

    /// A new term goes before `innermost`, the instruction that it replaces, and so stays outside
    /// any loop that the optimiser has moved that one out of.
    pub fn address(
        &mut self,
        func: &mut Function,
        access: &Access,
        form: &Address,
        innermost: Inst,
    ) -> Value {
        let reaches = |func: &Function, value: &Value| {
            let made = func.dfg.value_def(*value).unwrap_inst();
            self.flow
                .dominators
                .dominates(made, access.inst, &func.layout)
        };
        let known = self.terms.get(&form.term).copied();
        let term = (known.filter(|it| reaches(func, it)))
            .unwrap_or_else(|| make(func, form.term, innermost));
        self.terms.insert(form.term, term);

        let key = (access.base, term, form.shift);
        let known = self.addresses.get(&key).copied();
        let address = known.filter(|it| reaches(func, it)).unwrap_or_else(|| {
            let mut cursor = before(func, access.inst);
            let scaled = match form.shift {
                0 => term,
                shift => cursor.ins().ishl_imm_u(term, i64::from(shift)),
            };
            cursor.ins().iadd(access.base, scaled)
        });
        self.addresses.insert(key, address);
        address
    }
}

fn make(func: &mut Function, term: Term, at: Inst) -> Value {
    let cursor = &mut before(func, at);
    let narrow = match term {
        Term::Unsigned(value, ty) | Term::Signed(value, ty) => cursor.resize(value, ty, false),
        Term::Masked(value, mask) => cursor.ins().band_imm_u(value, mask as i64),
        Term::ShiftedRight(value, by) => cursor.ins().ushr_imm_u(value, i64::from(by)),
    };
    cursor.resize(narrow, types::I64, matches!(term, Term::Signed(..)))
}

/// An extension from 32 bits to 64: its operand, and whether it is signed.
fn extension(func: &Function, inst: Inst) -> Option<(Inst, Value, bool)> {
    match func.dfg.insts[inst] {
        InstructionData::Unary {
            opcode: opcode @ (Opcode::Uextend | Opcode::Sextend),
            arg,
        } if func.dfg.value_type(arg) == types::I32
            && func.dfg.value_type(func.dfg.first_result(inst)) == types::I64 =>
        {
            Some((inst, arg, opcode == Opcode::Sextend))
        }
        _ => None,
    }
}

/// Has a load whose result is extended give all 64 bits. The narrow value is then the same
/// register, where lowering would have made a copy and kept both.
pub fn while_loading(func: &mut Function, arch: Arch) -> u64 {
    let extensions: Vec<_> = instructions(func)
        .filter_map(|it| extension(func, it))
        .collect();
    let mut widened = FxHashMap::default();
    let mut count = 0;
    for (inst, narrow, signed) in extensions {
        let known = widened.get(&(narrow, signed)).copied();
        if let Some(wide) = known.or_else(|| widen_load(func, arch, narrow, signed)) {
            widened.insert((narrow, signed), wide);
            replace_with(func, inst, wide);
            count += 1;
        }
    }
    count
}

fn widen_load(func: &mut Function, arch: Arch, narrow: Value, signed: bool) -> Option<Value> {
    let (load, mut data) = definition(func, narrow)?;
    let InstructionData::Load { opcode, .. } = &mut data else {
        return None;
    };
    *opcode = match (*opcode, signed) {
        // Its address modes extend a whole word at no cost.
        (Opcode::Load, _) if arch == Arch::Aarch64 => return None,
        (Opcode::Load, false) => Opcode::Uload32,
        (Opcode::Load, true) => Opcode::Sload32,
        (Opcode::Uload8 | Opcode::Uload16, _) | (Opcode::Sload8 | Opcode::Sload16, true) => *opcode,
        _ => return None,
    };
    let wider = func.dfg.make_inst(data);
    func.dfg.make_inst_results(wider, types::I64);
    func.layout.insert_inst(wider, load);
    func.set_srcloc(wider, func.srcloc(load));
    let wide = func.dfg.first_result(wider);
    func.replace(load).ireduce(types::I32, wide);
    Some(wide)
}
