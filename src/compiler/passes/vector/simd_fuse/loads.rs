//! Loads that widen as they read.

use cranelift_codegen::ir::types::{I16X8, I32X4, I64, I64X2};
use cranelift_codegen::ir::{Function, Inst, InstBuilder, InstructionData, Opcode, Type, Value};

use super::terms::widening;
use crate::compiler::ir::analysis::{Users, instructions};
use crate::compiler::ir::build::{Build, Half, before};
use crate::target::Cpu;

/// Returns how many loads it replaced.
pub fn widen(func: &mut Function, cpu: Cpu) -> u64 {
    // SSE2 has no such load.
    if cpu == Cpu::X86_64 {
        return 0;
    }
    let users = Users::new(func);
    let mut loads = Vec::from_iter(instructions(func));
    loads.retain(|&inst| func.dfg.insts[inst].opcode() == Opcode::Load);
    let replaced = loads
        .into_iter()
        .filter_map(|load| replace(func, &users, cpu, load));
    replaced.count() as u64
}

struct Widening {
    result: Value,
    half: Half,
    opcode: Opcode,
}

fn replace(func: &mut Function, users: &Users, cpu: Cpu, load: Inst) -> Option<()> {
    let InstructionData::Load {
        arg: address,
        flags,
        offset,
        ..
    } = func.dfg.insts[load]
    else {
        return None;
    };
    let loaded = func.dfg.first_result(load);
    // `v128.load64_zero` reads only the low half.
    let (vector, last_half) = match users.of(loaded) {
        &[user] if func.dfg.insts[user].opcode() == Opcode::ScalarToVector => {
            (func.dfg.value_type(loaded) == I64)
                .then_some((func.dfg.first_result(user), Half::Low))?
        }
        // On aarch64 a whole load and two extensions are the shorter sequence.
        _ => (func.dfg.value_type(loaded).is_vector() && cpu == Cpu::X86_64V3)
            .then_some((loaded, Half::High))?,
    };
    let widenings = users.of(vector).iter().map(|&user| {
        let &[result] = func.dfg.inst_results(user) else {
            return None;
        };
        let wide = func.dfg.value_type(result);
        let (half, signed, _) = widening(func, result, wide)?;
        let opcode =
            widening_load(wide, signed).filter(|_| !is_added_in_pairs(func, users, result))?;
        (half == Half::Low || last_half == Half::High).then_some(Widening {
            result,
            half,
            opcode,
        })
    });
    let widenings = widenings.collect::<Option<Vec<_>>>()?;
    // Reading the last byte is what keeps the trap.
    widenings
        .iter()
        .find(|widening| widening.half == last_half)?;
    let high_offset = offset.try_add_i64(8)?;

    let mut at = before(func, load);
    let mut built: Vec<(Half, Opcode, Value)> = Vec::new();
    for Widening {
        result,
        half,
        opcode,
    } in widenings
    {
        let earlier = built
            .iter()
            .find(|earlier| (earlier.0, earlier.1) == (half, opcode));
        let value = earlier.map(|earlier| earlier.2).unwrap_or_else(|| {
            let offset = if half == Half::Low {
                offset
            } else {
                high_offset
            };
            let (inst, dfg) = at.ins().Load(opcode, I64, flags, offset, address);
            dfg.first_result(inst)
        });
        built.push((half, opcode, value));
        at.supersede(result, value);
    }
    at.discard(loaded);
    Some(())
}

/// Then the widening is only how the IR spells `pmaddwd` and its kin.
fn is_added_in_pairs(func: &Function, users: &Users, value: Value) -> bool {
    let adds = |user: &Inst| func.dfg.insts[*user].opcode() == Opcode::IaddPairwise;
    users
        .of(value)
        .iter()
        .any(|user| match func.dfg.insts[*user].opcode() {
            Opcode::Imul => {
                let product = func.dfg.first_result(*user);
                func.dfg.value_type(product) == I32X4 && users.of(product).iter().any(adds)
            }
            _ => adds(user),
        })
}

fn widening_load(wide: Type, signed: bool) -> Option<Opcode> {
    let [unsigned_load, signed_load] = match wide {
        I16X8 => [Opcode::Uload8x8, Opcode::Sload8x8],
        I32X4 => [Opcode::Uload16x4, Opcode::Sload16x4],
        I64X2 => [Opcode::Uload32x2, Opcode::Sload32x2],
        _ => return None,
    };
    Some(if signed { signed_load } else { unsigned_load })
}
