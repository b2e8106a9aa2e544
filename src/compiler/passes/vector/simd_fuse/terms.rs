//! Reads a sum of `i32x4` vectors as the products and widenings that it adds up.

use cranelift_codegen::ir::types::{I16X8, I32X4};
use cranelift_codegen::ir::{Function, Opcode, Type, Value};
use rustc_hash::FxHashMap;

use crate::compiler::ir::analysis::{Bytes, Users};
use crate::compiler::ir::build::Half;
use crate::compiler::ir::matching::operands;

/// Two of a sum's addends that one shorter sequence might compute.
#[derive(Clone, Copy)]
pub struct Pair {
    pub addends: [Value; 2],
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// Lane `j` adds the products of the bytes `2j`, `2j + 1`, `2j + 8` and `2j + 9`.
    ByteDot(Bytes, Bytes),
    /// Both halves of one `i16x8`, sign-extended.
    BothHalves(Value),
    /// The same half of two `i16x8`, sign-extended.
    SameHalf(Half, Value, Value),
}

pub struct Terms {
    pub pairs: Vec<Pair>,
    pub others: Vec<Value>,
    /// The additions themselves.
    pub interior: Vec<Value>,
}

/// The addends of the tree of additions at `root`, left to right, and those additions. The tree
/// ends at a value that something else uses too.
pub fn addends(func: &Function, users: &Users, root: Value, ty: Type) -> (Vec<Value>, Vec<Value>) {
    let (mut leaves, mut interior, mut pending) = (Vec::new(), Vec::new(), vec![root]);
    while let Some(value) = pending.pop() {
        match operands(func, value, (Opcode::Iadd, ty)) {
            Some([a, b]) if value == root || users.is_single(value) => {
                interior.push(value);
                pending.extend([b, a]);
            }
            _ => leaves.push(value),
        }
    }
    (leaves, interior)
}

impl Terms {
    pub fn read(func: &Function, users: &Users, root: Value) -> Self {
        let (leaves, interior) = addends(func, users, root, I32X4);
        let mut unpaired: Vec<Option<Value>> = leaves.iter().copied().map(Some).collect();
        let mut pairs = Vec::new();
        let mut pair = |first: usize, second: usize, kind| {
            if unpaired[first].is_some() && unpaired[second].is_some() {
                (unpaired[first], unpaired[second]) = (None, None);
                let addends = [leaves[first], leaves[second]];
                pairs.push(Pair { addends, kind });
                return true;
            }
            false
        };
        let (mut dots, mut halves) = (FxHashMap::default(), FxHashMap::default());
        let mut widened = Vec::new();
        for (index, &leaf) in leaves
            .iter()
            .enumerate()
            .filter(|(_, leaf)| users.is_single(**leaf))
        {
            if let Some((half, a, b)) = half_dot(func, leaf) {
                let partner = dots.remove(&(half.other(), a, b));
                match partner.or_else(|| dots.remove(&(half.other(), b, a))) {
                    Some(partner) => drop(pair(partner, index, Kind::ByteDot(a, b))),
                    None => drop(dots.insert((half, a, b), index)),
                }
            } else if let Some((half, true, words)) = widening(func, leaf, I32X4) {
                widened.push((index, half, words));
                match halves.remove(&(half.other(), words)) {
                    Some(partner) => drop(pair(partner, index, Kind::BothHalves(words))),
                    None => drop(halves.insert((half, words), index)),
                }
            }
        }
        let mut waiting = FxHashMap::default();
        for (index, half, words) in widened {
            if let Some((partner, first)) = waiting.insert(half, (index, words))
                && pair(partner, index, Kind::SameHalf(half, first, words))
            {
                waiting.remove(&half);
            }
        }
        let others = unpaired.into_iter().flatten().collect();
        Self {
            pairs,
            others,
            interior,
        }
    }
}

/// Which half of which vector `value` extends to the type `wide`, and whether by its sign.
pub fn widening(func: &Function, value: Value, wide: Type) -> Option<(Half, bool, Value)> {
    let kinds = Half::BOTH.into_iter();
    kinds
        .flat_map(|half| [(half, true), (half, false)])
        .find_map(|(half, signed)| {
            let [narrow] = operands(func, value, (half.widening(signed), wide))?;
            Some((half, signed, narrow))
        })
}

/// The two vectors of bytes of whose low and high halves these are the products.
pub fn byte_products(func: &Function, words: [Value; 2]) -> Option<(Bytes, Bytes)> {
    let [first, second] =
        words.map(|it| half_products(func, operands(func, it, (Opcode::Imul, I16X8))?));
    let ((half, a, b), second) = (first?, second?);
    let is_other_half = [(half.other(), a, b), (half.other(), b, a)].contains(&second);
    is_other_half.then_some((a, b))
}

/// The half that both `factors` extend, and of which bytes.
fn half_products(func: &Function, factors: [Value; 2]) -> Option<(Half, Bytes, Bytes)> {
    let [first, second] = factors.map(|words| {
        let (half, signed, value) = widening(func, words, I16X8)?;
        Some((half, Bytes { value, signed }))
    });
    let ((half, a), (other_half, b)) = (first?, second?);
    (half == other_half).then_some((half, a, b))
}

/// The sums of neighbouring products in one half of two vectors of bytes.
fn half_dot(func: &Function, value: Value) -> Option<(Half, Bytes, Bytes)> {
    let [low, high] = operands(func, value, (Opcode::IaddPairwise, I32X4))?;
    let whole = |low, high| {
        let [words] = operands(func, low, (Opcode::SwidenLow, I32X4))?;
        (operands(func, high, (Opcode::SwidenHigh, I32X4))? == [words]).then_some(words)
    };
    let extended_product = whole(low, high);
    let [x, y] = match extended_product {
        // `i32x4.extadd_pairwise_i16x8_s` of an `i16x8.extmul`.
        Some(products) => operands(func, products, (Opcode::Imul, I16X8))?,
        // `i32x4.dot_i16x8_s`.
        None => {
            let [x_low, y_low] = operands(func, low, (Opcode::Imul, I32X4))?;
            let [x_high, y_high] = operands(func, high, (Opcode::Imul, I32X4))?;
            [whole(x_low, x_high)?, whole(y_low, y_high)?]
        }
    };
    let (half, a, b) = half_products(func, [x, y])?;
    // The product of two unsigned bytes may not fit a signed 16-bit lane.
    let exact = extended_product.is_none() || a.signed || b.signed;
    exact.then_some((half, a, b))
}
