//! Scalar arithmetic, comparisons and conversions.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, Type, Value, types::*};
use wasmparser::Operator;

use super::function::Translator;
use crate::abi::TrapCode;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sign {
    Signed,
    Unsigned,
}

impl Translator<'_> {
    pub(super) fn numeric(&mut self, operator: &Operator<'_>) -> bool {
        use {Operator::*, Sign::*};
        /// Pops the named operands and pushes what the IR instruction gives for them.
        macro_rules! apply {
            ($method:ident($($before:expr),*; $($operand:ident),*)) => {{
                let [$($operand),*] = self.pop_n();
                self.ins().$method($($before,)* $($operand),*)
            }};
        }
        let result = match *operator {
            I32Const { value } => self.constant(I32, value as u128),
            I64Const { value } => self.constant(I64, value as u128),
            F32Const { value } => self.constant(F32, value.bits().into()),
            F64Const { value } => self.constant(F64, value.bits().into()),

            I32Add | I64Add => apply!(iadd(; x, y)),
            I32Sub | I64Sub => apply!(isub(; x, y)),
            I32Mul | I64Mul => apply!(imul(; x, y)),
            I32And | I64And => apply!(band(; x, y)),
            I32Or | I64Or => apply!(bor(; x, y)),
            I32Xor | I64Xor => apply!(bxor(; x, y)),
            I32Shl | I64Shl => apply!(ishl(; x, y)),
            I32ShrS | I64ShrS => apply!(sshr(; x, y)),
            I32ShrU | I64ShrU => apply!(ushr(; x, y)),
            I32Rotl | I64Rotl => apply!(rotl(; x, y)),
            I32Rotr | I64Rotr => apply!(rotr(; x, y)),
            I32Clz | I64Clz => apply!(clz(; x)),
            I32Ctz | I64Ctz => apply!(ctz(; x)),
            I32Popcnt | I64Popcnt => apply!(popcnt(; x)),
            I32DivU | I64DivU | I32DivS | I64DivS | I32RemU | I64RemU | I32RemS | I64RemS => {
                self.check_division(matches!(operator, I32DivS | I64DivS));
                match operator {
                    I32DivU | I64DivU => apply!(udiv(; x, y)),
                    I32DivS | I64DivS => apply!(sdiv(; x, y)),
                    I32RemU | I64RemU => apply!(urem(; x, y)),
                    _ => apply!(srem(; x, y)),
                }
            }

            I32Eqz | I64Eqz => {
                self.eqz();
                return true;
            }
            I32Eq | I64Eq => self.compare(IntCC::Equal),
            I32Ne | I64Ne => self.compare(IntCC::NotEqual),
            I32LtS | I64LtS => self.compare(IntCC::SignedLessThan),
            I32LtU | I64LtU => self.compare(IntCC::UnsignedLessThan),
            I32GtS | I64GtS => self.compare(IntCC::SignedGreaterThan),
            I32GtU | I64GtU => self.compare(IntCC::UnsignedGreaterThan),
            I32LeS | I64LeS => self.compare(IntCC::SignedLessThanOrEqual),
            I32LeU | I64LeU => self.compare(IntCC::UnsignedLessThanOrEqual),
            I32GeS | I64GeS => self.compare(IntCC::SignedGreaterThanOrEqual),
            I32GeU | I64GeU => self.compare(IntCC::UnsignedGreaterThanOrEqual),
            F32Eq | F64Eq => self.compare_floats(FloatCC::Equal),
            F32Ne | F64Ne => self.compare_floats(FloatCC::NotEqual),
            F32Lt | F64Lt => self.compare_floats(FloatCC::LessThan),
            F32Gt | F64Gt => self.compare_floats(FloatCC::GreaterThan),
            F32Le | F64Le => self.compare_floats(FloatCC::LessThanOrEqual),
            F32Ge | F64Ge => self.compare_floats(FloatCC::GreaterThanOrEqual),

            F32Add | F64Add => apply!(fadd(; x, y)),
            F32Sub | F64Sub => apply!(fsub(; x, y)),
            F32Mul | F64Mul => apply!(fmul(; x, y)),
            F32Div | F64Div => apply!(fdiv(; x, y)),
            F32Min | F64Min => apply!(fmin(; x, y)),
            F32Max | F64Max => apply!(fmax(; x, y)),
            F32Copysign | F64Copysign => apply!(fcopysign(; x, y)),
            F32Abs | F64Abs => apply!(fabs(; x)),
            F32Neg | F64Neg => apply!(fneg(; x)),
            F32Sqrt | F64Sqrt => apply!(sqrt(; x)),
            F32Ceil | F64Ceil => apply!(ceil(; x)),
            F32Floor | F64Floor => apply!(floor(; x)),
            F32Trunc | F64Trunc => apply!(trunc(; x)),
            F32Nearest | F64Nearest => apply!(nearest(; x)),

            I32WrapI64 => apply!(ireduce(I32; x)),
            I64ExtendI32S => apply!(sextend(I64; x)),
            I64ExtendI32U => apply!(uextend(I64; x)),
            I32Extend8S | I64Extend8S => self.extend_from(I8),
            I32Extend16S | I64Extend16S => self.extend_from(I16),
            I64Extend32S => self.extend_from(I32),
            F32DemoteF64 => apply!(fdemote(F32; x)),
            F64PromoteF32 => apply!(fpromote(F64; x)),
            F32ConvertI32S | F32ConvertI64S => apply!(fcvt_from_sint(F32; x)),
            F32ConvertI32U | F32ConvertI64U => apply!(fcvt_from_uint(F32; x)),
            F64ConvertI32S | F64ConvertI64S => apply!(fcvt_from_sint(F64; x)),
            F64ConvertI32U | F64ConvertI64U => apply!(fcvt_from_uint(F64; x)),
            I32TruncF32S | I32TruncF64S => self.truncate(I32, Signed),
            I32TruncF32U | I32TruncF64U => self.truncate(I32, Unsigned),
            I64TruncF32S | I64TruncF64S => self.truncate(I64, Signed),
            I64TruncF32U | I64TruncF64U => self.truncate(I64, Unsigned),
            I32TruncSatF32S | I32TruncSatF64S => apply!(fcvt_to_sint_sat(I32; x)),
            I32TruncSatF32U | I32TruncSatF64U => apply!(fcvt_to_uint_sat(I32; x)),
            I64TruncSatF32S | I64TruncSatF64S => apply!(fcvt_to_sint_sat(I64; x)),
            I64TruncSatF32U | I64TruncSatF64U => apply!(fcvt_to_uint_sat(I64; x)),
            I32ReinterpretF32 => self.pop_as(I32),
            I64ReinterpretF64 => self.pop_as(I64),
            F32ReinterpretI32 => self.pop_as(F32),
            F64ReinterpretI64 => self.pop_as(F64),

            I64Add128 | I64Sub128 => {
                let [a, b, c, d] = self.pop_n();
                let (x, y) = (self.ins().iconcat(a, b), self.ins().iconcat(c, d));
                let wide = if matches!(operator, I64Add128) {
                    self.ins().iadd(x, y)
                } else {
                    self.ins().isub(x, y)
                };
                self.push_low_half(wide)
            }
            I64MulWideS | I64MulWideU => {
                let [x, y] = self.pop_n().map(|half| match operator {
                    I64MulWideS => self.ins().sextend(I128, half),
                    _ => self.ins().uextend(I128, half),
                });
                let wide = self.ins().imul(x, y);
                self.push_low_half(wide)
            }
            _ => return false,
        };
        self.push(result);
        true
    }

    /// Returns the high half.
    fn push_low_half(&mut self, wide: Value) -> Value {
        let (low, high) = self.ins().isplit(wide);
        self.push(low);
        high
    }

    pub(super) fn pop_as(&mut self, ty: Type) -> Value {
        let value = self.pop();
        self.cast(value, ty)
    }

    pub(super) fn is_zero(&mut self, value: Value) -> Value {
        self.ins().icmp_imm_u(IntCC::Equal, value, 0)
    }

    pub(super) fn eqz(&mut self) {
        let value = self.pop();
        let flag = self.is_zero(value);
        let flag = self.ins().uextend(I32, flag);
        self.push(flag);
    }

    fn compare(&mut self, condition: IntCC) -> Value {
        let [x, y] = self.pop_n();
        let flag = self.ins().icmp(condition, x, y);
        self.ins().uextend(I32, flag)
    }

    fn compare_floats(&mut self, condition: FloatCC) -> Value {
        let [x, y] = self.pop_n();
        let flag = self.ins().fcmp(condition, x, y);
        self.ins().uextend(I32, flag)
    }

    fn extend_from(&mut self, narrow: Type) -> Value {
        let value = self.pop();
        let (ty, low) = (self.type_of(value), self.ins().ireduce(narrow, value));
        self.ins().sextend(ty, low)
    }

    /// Without signals, rules out the operands on which Cranelift's division would raise one.
    fn check_division(&mut self, may_overflow: bool) {
        if self.env.uses_signals() {
            return;
        }
        let [dividend, divisor] = *self.stack.last_chunk().expect("the body was validated");
        self.trap_unless(divisor, TrapCode::DivisionByZero);
        if may_overflow {
            let ty = self.type_of(divisor);
            let (least, minus_one) = (
                self.constant(ty, 1 << (ty.bits() - 1)),
                self.constant(ty, u128::MAX),
            );
            let is_least = self.ins().icmp(IntCC::Equal, dividend, least);
            let is_minus_one = self.ins().icmp(IntCC::Equal, divisor, minus_one);
            let overflows = self.ins().band(is_least, is_minus_one);
            self.trap_if(overflows, TrapCode::IntegerOverflow);
        }
    }

    fn truncate(&mut self, ty: Type, sign: Sign) -> Value {
        let x = self.pop();
        if !self.env.uses_signals() {
            self.check_truncation(x, ty, sign);
        }
        match sign {
            Sign::Signed => self.ins().fcvt_to_sint(ty, x),
            Sign::Unsigned => self.ins().fcvt_to_uint(ty, x),
        }
    }

    fn check_truncation(&mut self, x: Value, ty: Type, sign: Sign) {
        let is_nan = self.ins().fcmp(FloatCC::Unordered, x, x);
        self.trap_if(is_nan, TrapCode::InvalidConversion);
        let float = self.type_of(x);
        let range = 2f64.powi(ty.bits() as i32);
        let (least, past_greatest) = if sign == Sign::Signed {
            (-range / 2.0, range / 2.0)
        } else {
            (0.0, range)
        };
        // What lies less than 1 below the least value is cut to it, where floats are that fine.
        let (below, too_small) = match sign == Sign::Unsigned || ty.bits() < float.bits() {
            true => (least - 1.0, FloatCC::LessThanOrEqual),
            false => (least, FloatCC::LessThan),
        };
        for (bound, outside) in [
            (below, too_small),
            (past_greatest, FloatCC::GreaterThanOrEqual),
        ] {
            let bound = if float == F32 {
                self.ins().f32const(bound as f32)
            } else {
                self.ins().f64const(bound)
            };
            let outside = self.ins().fcmp(outside, x, bound);
            self.trap_if(outside, TrapCode::IntegerOverflow);
        }
    }
}
