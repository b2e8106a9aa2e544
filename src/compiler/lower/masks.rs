//! Checks, for tests, that no pass has lost a mask against speculation.
//!
//! An address is followed back through sums, shifts and blocks' parameters. It must end only at
//! masks, constants and the runtime's own pointers. A guarded 32-bit memory is left out.

use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::{BlockArg, Function, Inst, Opcode, Value, ValueDef};

use crate::compiler::ir::analysis::instructions;
use crate::compiler::ir::matching::{direct_callee, opcode_of, operands};
use crate::compiler::ir::{Env, Region, Symbol, context_of};

/// The first access whose address a mispredicted branch could let the guest choose.
pub fn first_unmasked(env: &Env<'_>, symbol: Symbol, func: &Function) -> Option<Inst> {
    let mut origins = Origins::new(symbol, func);
    instructions(func).find(|inst| {
        let address = match (func.dfg.insts[*inst].opcode(), func.dfg.inst_args(*inst)) {
            (Opcode::AtomicRmw | Opcode::AtomicCas, [address, ..]) => *address,
            (opcode, [.., address]) if opcode.can_store() || opcode.can_load() => *address,
            _ => return false,
        };
        match Region::of(func, *inst) {
            Some(Region::Memory(memory)) if takes_any_index(env, memory) => false,
            Some(Region::Memory(_) | Region::Tables) => !origins.are_safe(address),
            None if origins.is_in_constant_table(address) => !origins.are_safe(address),
            _ => false,
        }
    })
}

/// Whether a memory of this region may be guarded, and so need no check of a 32-bit index.
fn takes_any_index(env: &Env<'_>, region: u32) -> bool {
    let mut memories = (0..).zip(&env.module.memories);
    env.uses_signals()
        && memories.any(|(index, ty)| {
            Region::of_memory(env.module, index) == Region::Memory(region)
                && !ty.is_64
                && ty.can_be_guarded()
        })
}

struct Origins<'a> {
    func: &'a Function,
    /// A part's parameters and results are not followed.
    is_part: bool,
    arguments: SecondaryMap<Value, Vec<Value>>,
    seen: EntitySet<Value>,
}

impl<'a> Origins<'a> {
    fn new(symbol: Symbol, func: &'a Function) -> Self {
        let (dfg, mut arguments) = (&func.dfg, SecondaryMap::<_, Vec<_>>::new());
        for inst in instructions(func) {
            for edge in dfg.insts[inst].branch_destination(&dfg.jump_tables, &dfg.exception_tables)
            {
                let params = dfg.block_params(edge.block(&dfg.value_lists));
                for (param, argument) in params.iter().zip(edge.args(&dfg.value_lists)) {
                    if let BlockArg::Value(argument) = argument {
                        arguments[*param].push(argument);
                    }
                }
            }
        }
        Self {
            func,
            is_part: matches!(symbol, Symbol::Part { .. }),
            arguments,
            seen: EntitySet::new(),
        }
    }

    fn is_in_constant_table(&self, address: Value) -> bool {
        let terms = operands::<2>(self.func, address, Opcode::Iadd).into_iter();
        (terms.flatten()).any(|it| opcode_of(self.func, it) == Some(Opcode::SymbolValue))
    }

    fn are_safe(&mut self, address: Value) -> bool {
        use Opcode::*;
        let (func, mut pending) = (self.func, vec![address]);
        while let Some(value) = pending.pop() {
            let value = func.dfg.resolve_aliases(value);
            if !self.seen.insert(value) || value == context_of(func) {
                continue;
            }
            let ValueDef::Result(inst, _) = func.dfg.value_def(value) else {
                if self.arguments[value].is_empty() && !self.is_part {
                    return false;
                }
                pending.extend(&self.arguments[value]);
                continue;
            };
            match (func.dfg.insts[inst].opcode(), Region::of(func, inst)) {
                (Iadd | Isub | Ishl | Uextend, _) => pending.extend(func.dfg.inst_args(inst)),
                (SelectSpectreGuard | Iconst | SymbolValue, _) => {}
                (Load, None | Some(Region::Tables | Region::Slots)) => {}
                _ if matches!(direct_callee(func, inst), Some(Symbol::Part { .. })) => {}
                _ => return false,
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::context::Layout;
    use crate::compiler::ir::Plan;
    use crate::compiler::lower::Backend;
    use crate::compiler::object::info::describe;
    use crate::compiler::translate::translate;
    use crate::options::Options;
    use crate::target::Cpu;
    use crate::wasm::Module;
    use cranelift_codegen::ir::InstBuilder;

    #[test]
    fn a_mask_that_became_a_plain_selection_is_noticed() {
        for (body, is_constant) in [
            ("(drop (i32.load (local.get 1)))", false),
            (
                "(i32.store offset=0x7fffffff (local.get 1) (local.get 0))",
                false,
            ),
            (
                "(drop (i32.atomic.rmw.add (local.get 1) (local.get 0)))",
                false,
            ),
            ("(drop (table.get (local.get 0)))", false),
            ("(call_indirect (local.get 0))", true),
        ] {
            let text = format!("(memory i64 1) (table 2 funcref) (func (param i32 i64) {body})");
            let bytes = wat::parse_str(text).unwrap();
            let module = &Module::parse(&bytes).unwrap();
            let options = &Options {
                mask_addresses: true,
                ..Options::default()
            };
            let mut plan = Plan::default();
            (plan.constant_tables).extend(is_constant.then(|| (0, vec![None; 2])));
            let target = "x86_64-unknown-linux-gnu".parse().unwrap();
            let env = Env {
                module,
                facts: module.facts().unwrap(),
                options,
                plan: &plan,
                layout: &Layout::new(&describe(module, options, &plan, &[], None, &Vec::new())),
                isa: &*Backend::new(&target, Cpu::X86_64, false).optimizing,
            };
            let (mut func, symbol) = (translate(&env, 0).0, Symbol::Function(0));
            assert_eq!(first_unmasked(&env, symbol, &func), None, "{body}");
            let is_mask = |it: &Inst| func.dfg.insts[*it].opcode() == Opcode::SelectSpectreGuard;
            let mask = instructions(&func).find(is_mask).unwrap();
            let [failed, safe, index] = func.dfg.inst_args(mask).try_into().unwrap();
            func.replace(mask).select(failed, safe, index);
            assert!(first_unmasked(&env, symbol, &func).is_some(), "{body}");
        }
    }
}
