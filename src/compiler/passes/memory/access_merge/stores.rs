//! Merges neighbouring stores, where the wide value is at hand.

use cranelift_codegen::ir::{Function, InstBuilder, InstructionData, Opcode, Value};
use smallvec::SmallVec;

use super::scan::Placed;
use crate::compiler::ir::build::{Piece, assemble, before, coalesce, literal, type_of_size};
use crate::compiler::ir::matching::{definition, shifted, uniform};
use crate::target::Arch;

/// How many cuts and shifts may lie between a value and the store of a part of it.
const MOST_STEPS: usize = 6;

enum Content {
    Constant(u128),
    Part { piece: Piece, swapped: bool },
}

pub fn merge(func: &mut Function, arch: Arch, stores: &[Placed]) -> u64 {
    let mut count = 0;
    let together = |x: &Placed, y: &Placed| {
        (x.anchor, x.run, x.access.flags) == (y.anchor, y.run, y.access.flags)
            && !x.must_stay_whole()
            && !y.must_stay_whole()
    };
    for mut rest in stores.chunk_by(together) {
        while rest.len() > 1 {
            let merged = (2..=rest.len().min(16))
                .rev()
                .find(|length| merge_all(func, arch, &rest[..*length]).is_some());
            count += u64::from(merged.is_some());
            rest = &rest[merged.unwrap_or(1)..];
        }
    }
    count
}

fn merge_all(func: &mut Function, arch: Arch, stores: &[Placed]) -> Option<()> {
    let width: u32 = stores.iter().map(|store| store.access.bytes).sum();
    matches!(width, 2 | 4 | 8 | 16).then_some(())?;
    let mut sorted: SmallVec<[&Placed; 16]> = stores.iter().collect();
    sorted.sort_unstable_by_key(|store| store.start);
    let (first, last) = (&stores[0], stores.last()?);
    let (start, end) = (sorted[0].start, sorted.last()?.end());
    // If the highest comes first, all are written or none. So it is with one store that faults,
    // except that Arm allows it to write the part that lies in an accessible page.
    let all_or_none = end <= first.proven || (end == first.end() && arch == Arch::X86_64);
    (all_or_none && sorted.windows(2).all(|pair| pair[0].end() == pair[1].start)).then_some(())?;

    let (content, ty) = (content(func, &sorted, width)?, type_of_size(width));
    let cursor = &mut before(func, last.access.inst);
    let value = match content {
        Content::Constant(bits) => literal(cursor.ins(), ty, bits),
        Content::Part { piece, swapped } => {
            let value = assemble(cursor, ty, &[piece]);
            if swapped {
                cursor.ins().bswap(value)
            } else {
                value
            }
        }
    };
    (cursor.ins()).store(last.access.flags, value, last.address, start as i32);
    for store in stores {
        func.layout.remove_inst(store.access.inst);
    }
    Some(())
}

fn content(func: &Function, ascending: &[&Placed], width: u32) -> Option<Content> {
    let stored = |store: &Placed| store.access.stored().expect("it is a store");
    let known = ascending.iter().rev().try_fold(0u128, |above, store| {
        let bits = 8 * store.access.bytes;
        let ty = Some(func.dfg.value_type(stored(store))).filter(|ty| !ty.is_vector())?;
        let low = u128::from(uniform(func, stored(store), ty)?) & ((1 << bits) - 1);
        Some(above << bits | low)
    });
    if let Some(bits) = known {
        // Any vector but zero would have to be loaded from a pool.
        return (width < 16 || bits == 0).then_some(Content::Constant(bits));
    }
    let parts = (ascending.iter()).map(|store| origin(func, stored(store), store.access.bytes));
    let swapped = ascending.len() == width as usize && width <= 8;
    match (&coalesce(parts.clone())[..], &coalesce(parts.rev())[..]) {
        (&[piece], _) => Some(Content::Part {
            piece,
            swapped: false,
        }),
        (_, &[piece]) if swapped => Some(Content::Part { piece, swapped }),
        _ => None,
    }
}

/// The value of which the low `bytes` of `value` were cut.
fn origin(func: &Function, value: Value, bytes: u32) -> Piece {
    let value = func.dfg.resolve_aliases(value);
    let step = |piece: &Piece| {
        let (inst, data) = definition(func, piece.value)?;
        let ty = func.dfg.value_type(piece.value);
        let skipped = match (data, data.opcode()) {
            (_, Opcode::Ireduce | Opcode::Uextend | Opcode::Sextend | Opcode::Bitcast) => 0,
            (InstructionData::BinaryImm8 { imm, .. }, Opcode::Extractlane) => {
                u32::from(imm) * ty.bytes()
            }
            (_, opcode @ (Opcode::Ushr | Opcode::Sshr)) if ty.is_int() => {
                let bits = shifted(func, piece.value, opcode)?.1;
                bits.is_multiple_of(8).then_some(bits / 8)?
            }
            _ => return None,
        };
        let value = func.dfg.resolve_aliases(func.dfg.inst_args(inst)[0]);
        let from = piece.from + skipped;
        (from + bytes <= func.dfg.value_type(value).bytes()).then_some(Piece { value, from, bytes })
    };
    let whole = Piece {
        value,
        from: 0,
        bytes,
    };
    let steps = std::iter::successors(Some(whole), step);
    steps.take(MOST_STEPS).last().unwrap_or(whole)
}
