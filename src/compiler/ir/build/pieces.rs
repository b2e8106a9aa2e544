//! Builds a value from bytes of other values, as a trip through memory would.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::{Function, InstBuilder, Opcode, Type, Value, types::*};
use smallvec::SmallVec;

use super::{Build, before, replace_with};
use crate::compiler::ir::analysis::Access;

/// `bytes` bytes of `value`, starting `from` bytes above its least significant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub value: Value,
    pub from: u32,
    pub bytes: u32,
}

/// Least significant first.
pub type Pieces = SmallVec<[Piece; 4]>;

impl Piece {
    pub fn whole(func: &Function, value: Value) -> Self {
        Self {
            value,
            from: 0,
            bytes: func.dfg.value_type(value).bytes(),
        }
    }

    fn split(self, at: u32) -> [Self; 2] {
        let rest = Self {
            from: self.from + at,
            bytes: self.bytes - at,
            ..self
        };
        [Self { bytes: at, ..self }, rest]
    }
}

/// Joins neighbours that are neighbours in their value too.
pub fn coalesce(pieces: impl IntoIterator<Item = Piece>) -> Pieces {
    let mut joined = Pieces::new();
    for piece in pieces {
        match joined.last_mut() {
            Some(last) if last.value == piece.value && last.from + last.bytes == piece.from => {
                last.bytes += piece.bytes;
            }
            _ => joined.push(piece),
        }
    }
    joined
}

/// The integer type of this size, or the vector type.
pub fn type_of_size(bytes: u32) -> Type {
    match bytes {
        16 => I8X16,
        _ => Type::int_with_byte_size(bytes as u16).expect("accesses come in powers of two"),
    }
}

/// Removes a load, given the bytes that it would read.
pub fn replace_load(func: &mut Function, load: &Access, pieces: &[Piece]) {
    let ty = func.dfg.value_type(func.dfg.first_result(load.inst));
    let widens_lanes =
        !matches!(func.dfg.insts[load.inst].opcode(), Opcode::Load) && ty.is_vector();
    let signed = load.signed;
    let cursor = &mut before(func, load.inst);
    let value = if ty.bytes() == load.bytes {
        assemble(cursor, ty, pieces)
    } else {
        let narrow = assemble(cursor, type_of_size(load.bytes), pieces);
        if widens_lanes {
            let vector = cursor.ins().scalar_to_vector(I64X2, narrow);
            let lanes = cursor.cast(vector, ty.split_lanes().expect("they were narrower"));
            match signed {
                true => cursor.ins().swiden_low(lanes),
                false => cursor.ins().uwiden_low(lanes),
            }
        } else {
            cursor.resize(narrow, ty, signed)
        }
    };
    replace_with(func, load.inst, value);
}

/// The pieces have as many bytes together as `ty`.
pub fn assemble(cursor: &mut FuncCursor<'_>, ty: Type, pieces: &[Piece]) -> Value {
    let pieces = coalesce(pieces.iter().copied());
    let first = pieces[0];
    let source = cursor.func.dfg.value_type(first.value);
    let value = if pieces.len() == 1 && source.bytes() == ty.bytes() {
        first.value
    } else if ty.is_vector() {
        assemble_vector(cursor, &pieces)
    } else if pieces.len() == 1 && source.is_vector() && first.from.is_multiple_of(first.bytes) {
        lane(cursor, first.value, ty, first.from / first.bytes)
    } else {
        assemble_integer(cursor, ty.as_int(), &pieces)
    };
    cursor.cast(value, ty)
}

fn assemble_vector(cursor: &mut FuncCursor<'_>, pieces: &[Piece]) -> Value {
    let first = pieces[0];
    let lanes: SmallVec<[Value; 4]> = if pieces.iter().all(|piece| piece.bytes == first.bytes) {
        let source = cursor.func.dfg.value_type(first.value);
        let ty = match source.bytes() == first.bytes {
            true => source,
            false => type_of_size(first.bytes),
        };
        (pieces.iter().map(|piece| assemble(cursor, ty, &[*piece]))).collect()
    } else {
        let (mut halves, mut position) = ([Pieces::new(), Pieces::new()], 0);
        for piece in pieces {
            let parts = piece.split(8u32.saturating_sub(position).min(piece.bytes));
            for (half, part) in halves.iter_mut().zip(parts) {
                half.extend(Some(part).filter(|part| part.bytes > 0));
            }
            position += piece.bytes;
        }
        (halves.iter().map(|half| assemble(cursor, I64, half))).collect()
    };
    let ty = vector_of(cursor.func.dfg.value_type(lanes[0]));
    let mut vector = cursor.ins().splat(ty, lanes[0]);
    for (position, lane) in (0..).zip(&lanes).filter(|(_, lane)| **lane != lanes[0]) {
        vector = cursor.ins().insertlane(vector, *lane, position as u8);
    }
    vector
}

fn assemble_integer(cursor: &mut FuncCursor<'_>, ty: Type, pieces: &[Piece]) -> Value {
    // So that each lies in one half of a vector.
    let parts = pieces
        .iter()
        .flat_map(|piece| piece.split(8u32.saturating_sub(piece.from).min(piece.bytes)));
    let (mut whole, mut position) = (None, 0);
    for piece in parts.filter(|piece| piece.bytes > 0) {
        let source = cursor.func.dfg.value_type(piece.value);
        let mut bits = match source.is_vector() {
            true => lane(cursor, piece.value, I64, piece.from / 8),
            false => cursor.cast(piece.value, source.as_int()),
        };
        let (below, available) = (piece.from % 8, source.bytes().min(8));
        if below > 0 {
            bits = cursor.ins().ushr_imm_u(bits, i64::from(8 * below));
        }
        bits = cursor.resize(bits, ty, false);
        if below + piece.bytes < available && position + piece.bytes < ty.bytes() {
            bits = cursor
                .ins()
                .band_imm_u(bits, (1i64 << (8 * piece.bytes)) - 1);
        }
        if let Some(lower) = whole {
            bits = cursor.ins().ishl_imm_u(bits, i64::from(8 * position));
            bits = cursor.ins().bor(lower, bits);
        }
        (whole, position) = (Some(bits), position + piece.bytes);
    }
    whole.expect("there is a piece")
}

fn lane(cursor: &mut FuncCursor<'_>, vector: Value, ty: Type, position: u32) -> Value {
    let vector = cursor.cast(vector, vector_of(ty));
    cursor.ins().extractlane(vector, position as u8)
}

fn vector_of(lane: Type) -> Type {
    lane.by(16 / lane.bytes()).expect("such vectors exist")
}
