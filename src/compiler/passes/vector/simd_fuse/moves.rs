//! Several instructions that only move bytes become one: shuffles of shuffles, rotations by whole
//! bytes, and a shuffle that only feeds a widening.

use cranelift_codegen::ir::{Function, Opcode, Value};

use crate::compiler::ir::analysis::{Users, instructions};
use crate::compiler::ir::build::{Build, Half, before};
use crate::compiler::ir::dead_code::remove_dead;
use crate::compiler::ir::matching::{operands, shifted, shuffled, source};
use crate::target::Cpu;

const DEEPEST: u32 = 3;

/// Which byte of which vector each is, or `None` for a zero.
type Origins = [Option<(Value, u8)>; 16];

/// Code that was written for SSE shifts a vector's high half down before it widens that.
pub fn widen_high_halves(func: &mut Function) -> u64 {
    let widened = Vec::from_iter(instructions(func))
        .into_iter()
        .filter_map(|inst| {
            func.layout.inst_block(inst)?;
            let signed = match func.dfg.insts[inst].opcode() {
                Opcode::SwidenLow => true,
                Opcode::UwidenLow => false,
                _ => return None,
            };
            let (result, narrow) = (func.dfg.first_result(inst), func.dfg.inst_args(inst)[0]);
            let (vectors, indices) = shuffled(func, narrow)?;
            let is_high_half = |first: &u8| (*first..first + 8).eq(indices[..8].iter().copied());
            let vector = vectors[[8, 24].iter().position(is_high_half)?];
            let ty = func.dfg.value_type(narrow);
            let mut at = before(func, inst);
            let vector = at.cast(vector, ty);
            let wide = Half::High.widen(&mut at, vector, signed);
            at.supersede(result, wide);
            Some(())
        });
    let count = widened.count() as u64;
    if count > 0 {
        remove_dead(func);
    }
    count
}

/// Returns how many trees it replaced.
pub fn combine(func: &mut Function, cpu: Cpu) -> u64 {
    // Elsewhere a shuffle of any bytes is slower than two shifts.
    if cpu != Cpu::X86_64V3 {
        return 0;
    }
    let users = Users::new(func);
    let may_end = |inst: &_| {
        matches!(
            func.dfg.insts[*inst].opcode(),
            Opcode::Shuffle | Opcode::Bor
        )
    };
    let roots = Vec::from_iter(instructions(func).filter(may_end));
    let combined = roots.into_iter().rev().filter_map(|inst| {
        let (root, mut steps) = (func.dfg.first_result(inst), 0);
        let origins = origins(func, &users, root, DEEPEST, &mut steps)?;
        let (first, last) = (origins[0]?.0, origins[15]?.0);
        let mut indices = [0; 16];
        for (index, origin) in indices.iter_mut().zip(origins) {
            let (vector, byte) = origin.filter(|it| it.0 == first || it.0 == last)?;
            *index = byte + if vector == first { 0 } else { 16 };
        }
        // Of two vectors, only a window on both is one instruction.
        let is_short = first == last || (indices[0]..indices[0] + 16).eq(indices);
        (steps > 1 && is_short).then(|| {
            let mut at = before(func, inst);
            let shuffle = at.pick(first, last, indices);
            at.supersede(root, shuffle);
        })
    });
    combined.count() as u64
}

/// `None` if `value` does more than move bytes. `steps` counts the instructions that do so.
fn origins(
    func: &Function,
    users: &Users,
    value: Value,
    depth: u32,
    steps: &mut u32,
) -> Option<Origins> {
    let ty = Some(func.dfg.value_type(value)).filter(|ty| ty.is_vector() && depth > 0)?;
    let mut inner = 0;
    let mut of = |operand: Value, uses: usize| {
        let operand = source(func, operand);
        let is_inner = users.of(operand).len() == uses;
        let found = is_inner.then(|| origins(func, users, operand, depth - 1, &mut inner));
        (found.flatten()).unwrap_or_else(|| std::array::from_fn(|at| Some((operand, at as u8))))
    };
    let found = if let Some(([x, y], indices)) = shuffled(func, value) {
        let first = of(x, 1 + usize::from(x == y));
        let both = [first, if x == y { first } else { of(y, 1) }];
        indices.map(|it| both[usize::from(it / 16)][usize::from(it % 16)])
    } else if let Some([x, y]) = operands(func, value, (Opcode::Bor, ty)) {
        let (x, y) = (of(x, 1), of(y, 1));
        let are_apart = x.iter().zip(&y).all(|(x, y)| x.is_none() || y.is_none());
        are_apart.then(|| std::array::from_fn(|at| x[at].or(y[at])))?
    } else {
        let mut shifts = [(Opcode::Ishl, -1), (Opcode::Ushr, 1)].into_iter();
        let ((x, bits), sign) =
            shifts.find_map(|(it, sign)| shifted(func, value, (it, ty)).zip(Some(sign)))?;
        let (x, lane) = (of(x, 1), ty.lane_type().bytes() as usize);
        let by = bits.is_multiple_of(8).then_some(sign * bits as isize / 8)?;
        std::array::from_fn(|at| {
            let from = (at % lane).checked_add_signed(by).filter(|it| *it < lane)?;
            x[at / lane * lane + from]
        })
    };
    *steps += inner + 1;
    Some(found)
}
