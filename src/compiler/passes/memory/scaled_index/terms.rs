//! The ways to write an index as `(term << shift) + constant`.

use cranelift_codegen::ir::{Function, Opcode, Type, Value, types};
use smallvec::SmallVec;

use crate::compiler::ir::analysis::{Access, Range};
use crate::compiler::ir::matching::{
    all_ones, opcode_of, operands, plus_constant, shifted, with_constant,
};
use crate::compiler::ir::planted::Bug;
use crate::target::Arch;

const MOST_STEPS: usize = 5;

/// A 64-bit number that takes at most one instruction to make.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Term {
    /// As much of the value as the type holds.
    Unsigned(Value, Type),
    Signed(Value, Type),
    Masked(Value, u64),
    ShiftedRight(Value, u32),
}

impl Term {
    pub fn source(self) -> Value {
        let (Self::Unsigned(value, _)
        | Self::Signed(value, _)
        | Self::Masked(value, _)
        | Self::ShiftedRight(value, _)) = self;
        value
    }

    fn masked(value: Value, mask: u64) -> Self {
        match mask {
            0xff => Self::Unsigned(value, types::I8),
            0xffff => Self::Unsigned(value, types::I16),
            0xffff_ffff => Self::Unsigned(value, types::I32),
            _ => Self::Masked(value, mask),
        }
    }
}

/// The access is at `base + (term << shift) + offset`.
#[derive(Clone, Copy)]
pub struct Address {
    pub term: Term,
    pub shift: u32,
    pub offset: i32,
}

/// From the index inwards: one more value that the address could do without, and its form then,
/// if that is exact and worth having.
pub type Addresses = SmallVec<[(Value, Option<Address>); 3]>;

/// What one instruction, or two, do to the term beneath them.
enum Layer {
    Add(Value, u64),
    Scale(Value, u32),
    /// The innermost: the term, its least and greatest value, its scale, and the other value that
    /// it does without.
    Field(Term, [i128; 2], u32, Option<Value>),
}

pub fn forms(
    func: &Function,
    arch: Arch,
    access: &Access,
    range: &mut dyn FnMut(Value) -> Range,
) -> Addresses {
    let mut forms = Addresses::new();
    let Some(mut value) = access.index else {
        return forms;
    };
    let ty = func.dfg.value_type(value);
    let (mut shift, mut added) = (0, 0u64);
    for _ in 0..MOST_STEPS {
        let Some(step) = step(func, value) else { break };
        let mut bypassed = value;
        let mut is_new_field = false;
        let field = match step {
            Layer::Add(inner, constant) => {
                (value, added) = (inner, added.wrapping_add(constant << shift));
                None
            }
            Layer::Scale(inner, by) => {
                (value, shift) = (inner, shift + by);
                None
            }
            Layer::Field(term, bounds, by, inner) => {
                if let Some(inner) = inner {
                    forms.push((std::mem::replace(&mut bypassed, inner), None));
                }
                (shift, is_new_field) = (shift + by, by > 0);
                Some((term, bounds))
            }
        };
        if shift > 4 {
            break;
        }
        let mut form = || {
            // Lowering already finds the scale and the constant in 64-bit arithmetic.
            let gains = is_new_field || (ty == types::I32 && (shift > 0 || added as u32 != 0));
            gains.then_some(())?;
            let (term, bounds) = field.unwrap_or_else(|| whole(func, value, range));
            let added = match ty {
                types::I32 => without_wrapping(bounds, shift, added as u32)?,
                _ => added as i64,
            };
            let offset = i32::try_from(access.offset.checked_add(added)?).ok()?;
            let fits = match arch {
                Arch::X86_64 => shift <= 3,
                Arch::Aarch64 => offset >= 0 && (shift == 0 || 1 << shift == access.bytes),
            };
            fits.then_some(Address {
                term,
                shift,
                offset,
            })
        };
        forms.push((bypassed, form()));
        if field.is_some() {
            break;
        }
    }
    forms
}

fn whole(
    func: &Function,
    value: Value,
    range: &mut dyn FnMut(Value) -> Range,
) -> (Term, [i128; 2]) {
    let ty = func.dfg.value_type(value);
    match opcode_of(func, value) {
        Some(Opcode::Sload8) => (Term::Signed(value, ty), signed_bounds(types::I8)),
        Some(Opcode::Sload16) => (Term::Signed(value, ty), signed_bounds(types::I16)),
        _ => {
            let Range { min, max } = range(value);
            (Term::Unsigned(value, ty), [min.into(), max.into()])
        }
    }
}

fn signed_bounds(ty: Type) -> [i128; 2] {
    let half = 1 << (ty.bits() - 1);
    [-half, half - 1]
}

/// The number, equal to `added` modulo 2³², that brings every scaled term into `0..2³²`.
fn without_wrapping(bounds: [i128; 2], shift: u32, added: u32) -> Option<i64> {
    let [low, high] = bounds.map(|bound| ((bound << shift) + i128::from(added)) >> 32);
    (low == high || Bug::NothingWraps.is_planted())
        .then(|| (i128::from(added) - (low << 32)) as i64)
}

fn step(func: &Function, value: Value) -> Option<Layer> {
    use Opcode::*;
    let (ty, ones) = (func.dfg.value_type(value), all_ones(func, value));
    let shifted = |value, opcode| shifted(func, value, opcode);
    let masked = |source, mask: u64, by, inner| {
        Layer::Field(Term::masked(source, mask), [0, mask.into()], by, inner)
    };
    let opcode = opcode_of(func, value)?;
    Some(match opcode {
        Iadd | Isub => plus_constant(func, value).map(|(inner, by)| Layer::Add(inner, by))?,
        // Bits that a shift has cleared are set as well by a sum.
        Bor => {
            let (inner, bits) = with_constant(func, value, Bor)?;
            (bits >> shifted(inner, Ishl)?.1 == 0).then_some(Layer::Add(inner, bits))?
        }
        Ishl => shifted(value, Ishl).map(|(inner, by)| Layer::Scale(inner, by))?,
        Ushr | Sshr => {
            let (inner, right) = shifted(value, opcode)?;
            let (source, left) =
                shifted(inner, Ishl).filter(|(_, left)| (1..*left).contains(&right))?;
            if opcode == Ushr {
                return Some(masked(source, ones >> left, left - right, Some(inner)));
            }
            let narrow = Type::int((ty.bits() - left) as u16)?;
            let term = Term::Signed(source, narrow);
            Layer::Field(term, signed_bounds(narrow), left - right, Some(inner))
        }
        Band => {
            let (inner, mask) = with_constant(func, value, Band).filter(|(_, mask)| *mask != 0)?;
            let low = mask.trailing_zeros();
            match (shifted(inner, Ishl), shifted(inner, Ushr)) {
                (Some((source, by)), _) => masked(source, mask >> by, by, Some(inner)),
                // The top bits of a value, moved down not quite all the way.
                (_, Some((source, by))) if low > 0 && mask == ones >> by >> low << low => {
                    let term = Term::ShiftedRight(source, by + low);
                    Layer::Field(term, [0, (mask >> low).into()], low, Some(inner))
                }
                _ => masked(inner, mask, 0, None),
            }
        }
        Uextend | Sextend => {
            let [narrow] = operands(func, value, opcode)?;
            let ty = func.dfg.value_type(narrow);
            let source = operands(func, narrow, Ireduce).map_or(narrow, |[wide]| wide);
            match opcode {
                Sextend => Layer::Field(Term::Signed(source, ty), signed_bounds(ty), 0, None),
                _ => masked(source, all_ones(func, narrow), 0, None),
            }
        }
        _ => return None,
    })
}
