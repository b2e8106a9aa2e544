//! What a directive expects of the runner's reply.

use anyhow::{Result, bail};
use wast::core::{NanPattern, V128Pattern, WastArgCore, WastRetCore};
use wast::{WastArg, WastRet};

use crate::native::protocol::{Reply, Value};

#[derive(Debug)]
pub enum Expectation {
    Success,
    Values(Vec<Pattern>),
    /// The name of a `TrapKind` or a `Violation`.
    Trap(&'static str),
    Unlinkable,
}

impl Expectation {
    pub fn values(results: &[WastRet<'_>], flags: &[String]) -> Result<Self> {
        if let [WastRet::Component(value)] = results {
            let values = crate::component::values(value, flags)?.into_iter();
            return Ok(Self::Values(values.map(Pattern::Exactly).collect()));
        }
        let patterns = results.iter().map(|result| match result {
            WastRet::Core(result) => Pattern::new(result),
            other => bail!("cannot expect {other:?}"),
        });
        Ok(Self::Values(patterns.collect::<Result<_>>()?))
    }

    /// The kind of trap that the specification's interpreter reports with `message`.
    pub fn trap(message: &str) -> Result<Self> {
        const KINDS: &[(&str, &str)] = &[
            ("call stack exhausted", "StackOverflow"),
            ("expected shared memory", "WaitOnUnsharedMemory"),
            ("indirect call", "IndirectCallTypeMismatch"),
            ("integer divide by zero", "DivisionByZero"),
            ("integer overflow", "IntegerOverflow"),
            ("invalid conversion to integer", "InvalidConversion"),
            ("null ", "NullReference"),
            ("out of bounds memory access", "MemoryOutOfBounds"),
            ("out of bounds table access", "TableOutOfBounds"),
            ("unaligned atomic", "UnalignedAtomic"),
            ("undefined element", "TableOutOfBounds"),
            ("uninitialized element", "UninitializedElement"),
            ("unreachable", "Unreachable"),
            // A component's are named by their `Violation`.
            ("borrow handles still remain", "BorrowKept"),
            ("cannot enter component", "CannotEnter"),
            ("cannot leave component", "CannotLeave"),
            ("cannot lift own resource from a borrow", "NotOwner"),
            ("cannot remove owned resource", "HandleLent"),
            ("handle index", "WrongHandleType"),
            ("incomplete utf-8", "InvalidText"),
            ("invalid `char`", "InvalidChar"),
            ("invalid utf-", "InvalidText"),
            ("invalid variant", "InvalidDiscriminant"),
            ("list content out-of-bounds", "OutOfBounds"),
            ("string content out-of-bounds", "OutOfBounds"),
            ("string pointer/length out of bounds", "OutOfBounds"),
            ("unaligned pointer", "Unaligned"),
            ("uncaught exception", "Exception"),
            ("unknown handle index", "UnknownHandle"),
        ];
        match KINDS.iter().find(|(start, _)| message.starts_with(start)) {
            Some((_, kind)) => Ok(Self::Trap(kind)),
            None => bail!("no kind of trap is known for {message:?}"),
        }
    }

    pub fn is_met_by(&self, reply: &Reply) -> bool {
        match (self, reply) {
            (Self::Success, Reply::Values(_)) | (Self::Unlinkable, Reply::Unlinkable(_)) => true,
            (Self::Trap(expected), Reply::Trap(kind)) => expected == kind,
            (Self::Values(patterns), Reply::Values(values)) => {
                patterns.len() == values.len()
                    && (patterns.iter().zip(values)).all(|(pattern, value)| pattern.fits(*value))
            }
            _ => false,
        }
    }
}

#[derive(Debug)]
pub enum Pattern {
    Exactly(Value),
    /// A number of the same type that has the same bits under the mask.
    Masked(Value, u128),
    AnyExtern,
    Either(Vec<Pattern>),
}

impl Pattern {
    fn new(result: &WastRetCore<'_>) -> Result<Self> {
        Ok(match result {
            WastRetCore::I32(value) => Self::Exactly(Value::I32(*value as u32)),
            WastRetCore::I64(value) => Self::Exactly(Value::I64(*value as u64)),
            WastRetCore::F32(pattern) => {
                let (bits, mask) = single(pattern);
                Self::Masked(Value::F32(bits as u32), mask)
            }
            WastRetCore::F64(pattern) => {
                let (bits, mask) = double(pattern);
                Self::Masked(Value::F64(bits as u64), mask)
            }
            WastRetCore::V128(pattern) => {
                let whole = |lane: i64| (lane as u128, u128::MAX);
                match pattern {
                    V128Pattern::I8x16(lanes) => vector(lanes.map(|lane| whole(lane.into()))),
                    V128Pattern::I16x8(lanes) => vector(lanes.map(|lane| whole(lane.into()))),
                    V128Pattern::I32x4(lanes) => vector(lanes.map(|lane| whole(lane.into()))),
                    V128Pattern::I64x2(lanes) => vector(lanes.map(whole)),
                    V128Pattern::F32x4(lanes) => vector(lanes.each_ref().map(single)),
                    V128Pattern::F64x2(lanes) => vector(lanes.each_ref().map(double)),
                }
            }
            WastRetCore::RefNull(_) => Self::Exactly(Value::Null),
            WastRetCore::RefFunc(None) => Self::Exactly(Value::Func),
            WastRetCore::RefExtern(Some(key)) => Self::Exactly(Value::Extern(*key)),
            WastRetCore::RefExtern(None) => Self::AnyExtern,
            WastRetCore::Either(choices) => {
                Self::Either(choices.iter().map(Self::new).collect::<Result<_>>()?)
            }
            other => bail!("cannot expect {other:?}"),
        })
    }

    fn fits(&self, value: Value) -> bool {
        match self {
            Self::Exactly(expected) => *expected == value,
            Self::Masked(expected, mask) => match (*expected, value) {
                (Value::F32(a), Value::F32(b)) => u128::from(a ^ b) & mask == 0,
                (Value::F64(a), Value::F64(b)) => u128::from(a ^ b) & mask == 0,
                (Value::V128(a), Value::V128(b)) => (a ^ b) & mask == 0,
                _ => false,
            },
            Self::AnyExtern => matches!(value, Value::Extern(_)),
            Self::Either(choices) => choices.iter().any(|choice| choice.fits(value)),
        }
    }
}

/// The bits and the mask of a float, given the bits of a positive canonical NaN and of a sign.
fn float<T>(pattern: &NanPattern<T>, bits: fn(&T) -> u128, nan: u128, sign: u128) -> (u128, u128) {
    match pattern {
        NanPattern::Value(value) => (bits(value), sign | (sign - 1)),
        NanPattern::CanonicalNan => (nan, sign - 1),
        NanPattern::ArithmeticNan => (nan, nan),
    }
}

fn single(pattern: &NanPattern<wast::token::F32>) -> (u128, u128) {
    float(pattern, |value| value.bits.into(), 0x7fc0 << 16, 1 << 31)
}

fn double(pattern: &NanPattern<wast::token::F64>) -> (u128, u128) {
    float(pattern, |value| value.bits.into(), 0x7ff8 << 48, 1 << 63)
}

fn vector<const N: usize>(lanes: [(u128, u128); N]) -> Pattern {
    let width = 128 / N;
    let append = |all: u128, lane: u128| all << width | lane & ((1 << width) - 1);
    let (bits, mask) = (lanes.into_iter().rev()).fold((0, 0), |all, lane| {
        (append(all.0, lane.0), append(all.1, lane.1))
    });
    Pattern::Masked(Value::V128(bits), mask)
}

pub fn argument(argument: &WastArg<'_>) -> Result<Value> {
    Ok(match argument {
        WastArg::Core(WastArgCore::I32(value)) => Value::I32(*value as u32),
        WastArg::Core(WastArgCore::I64(value)) => Value::I64(*value as u64),
        WastArg::Core(WastArgCore::F32(value)) => Value::F32(value.bits),
        WastArg::Core(WastArgCore::F64(value)) => Value::F64(value.bits),
        WastArg::Core(WastArgCore::V128(value)) => {
            Value::V128(u128::from_le_bytes(value.to_le_bytes()))
        }
        WastArg::Core(WastArgCore::RefNull(_)) => Value::Null,
        WastArg::Core(WastArgCore::RefExtern(key)) => Value::Extern(*key),
        other => bail!("cannot pass {other:?}"),
    })
}
