//! JavaScript's operators, by their spelling.

use std::cmp::Ordering;

use crate::coerce::wrap;
use crate::error::{Completion, unsupported};
use crate::realm::Js;
use crate::value::Value;

impl Js<'_> {
    pub fn unary(&mut self, operator: &str, value: Value) -> Completion {
        Ok(match (operator, value) {
            ("!", _) => Value::Bool(!self.truthy(value)),
            ("typeof", _) => Value::literal(self.type_of(value)),
            ("void", _) => Value::Undefined,
            ("-", Value::BigInt(it)) => self.bigint("-", 0, it)?,
            ("~", Value::BigInt(it)) => Value::BigInt(!it),
            ("-", _) => Value::Number(-self.to_number(value)?),
            ("~", _) => Value::Number((!self.to_i32(value)?).into()),
            ("+", _) => Value::Number(self.to_number(value)?),
            _ => unsupported(format_args!("`{operator}`"))?,
        })
    }

    pub fn binary(&mut self, operator: &str, left: Value, right: Value) -> Completion {
        Ok(Value::Bool(match operator {
            "===" => self.strictly_equal(left, right),
            "!==" => !self.strictly_equal(left, right),
            "==" => self.loosely_equal(left, right)?,
            "!=" => !self.loosely_equal(left, right)?,
            "<" => self.compare(left, right)?.is_some_and(Ordering::is_lt),
            "<=" => self.compare(left, right)?.is_some_and(Ordering::is_le),
            ">" => self.compare(left, right)?.is_some_and(Ordering::is_gt),
            ">=" => self.compare(left, right)?.is_some_and(Ordering::is_ge),
            "in" => self.has(right, left)?,
            "instanceof" => self.is_instance(left, right)?,
            _ => return self.arithmetic(operator, left, right),
        }))
    }

    pub fn strictly_equal(&self, left: Value, right: Value) -> bool {
        match (left, right) {
            (Value::Number(left), Value::Number(right)) => left == right,
            (Value::String(left), Value::String(right)) => self.text(left) == self.text(right),
            _ => self.type_of(left) == self.type_of(right) && self.key(left) == self.key(right),
        }
    }

    fn loosely_equal(&mut self, left: Value, right: Value) -> Completion<bool> {
        let is_symbol = |it| matches!(it, Value::Symbol(_));
        Ok(if left.is_nullish() || right.is_nullish() {
            left.is_nullish() && right.is_nullish()
        } else if self.type_of(left) == self.type_of(right) || is_symbol(left) || is_symbol(right) {
            self.strictly_equal(left, right)
        } else {
            self.compare(left, right)? == Some(Ordering::Equal)
        })
    }

    fn compare(&mut self, left: Value, right: Value) -> Completion<Option<Ordering>> {
        Ok(match (self.primitive(left)?, self.primitive(right)?) {
            (Value::String(left), Value::String(right)) => {
                Some((self.text(left).encode_utf16()).cmp(self.text(right).encode_utf16()))
            }
            (Value::BigInt(left), Value::BigInt(right)) => Some(left.cmp(&right)),
            (Value::BigInt(left), right) => {
                let right = self.to_number(right)?;
                // Rounding may have made them equal.
                let rough = (left as f64).partial_cmp(&right);
                rough.map(|order| order.then(left.cmp(&(right as i128))))
            }
            (left, right @ Value::BigInt(_)) => self.compare(right, left)?.map(Ordering::reverse),
            (left, right) => self.to_number(left)?.partial_cmp(&self.to_number(right)?),
        })
    }

    fn arithmetic(&mut self, operator: &str, left: Value, right: Value) -> Completion {
        let (left, right) = match (self.primitive(left)?, self.primitive(right)?) {
            (left @ Value::String(_), right) | (left, right @ Value::String(_))
                if operator == "+" =>
            {
                let text = self.to_text(left)? + &self.to_text(right)?;
                return self.string(text);
            }
            (Value::BigInt(left), Value::BigInt(right)) => {
                return self.bigint(operator, left, right);
            }
            (left, right) => (self.to_number(left)?, self.to_number(right)?),
        };
        Ok(Value::Number(match operator {
            "+" => left + right,
            "-" => left - right,
            "*" => left * right,
            "/" => left / right,
            "%" => left % right,
            "**" if left.abs() == 1.0 && !right.is_finite() => f64::NAN,
            "**" => left.powf(right),
            "&" => (wrap(left) & wrap(right)).into(),
            "|" => (wrap(left) | wrap(right)).into(),
            "^" => (wrap(left) ^ wrap(right)).into(),
            "<<" => wrap(left).wrapping_shl(wrap(right) as u32).into(),
            ">>" => wrap(left).wrapping_shr(wrap(right) as u32).into(),
            ">>>" => (wrap(left) as u32).wrapping_shr(wrap(right) as u32).into(),
            _ => unsupported(format_args!("`{operator}`"))?,
        }))
    }

    fn bigint(&mut self, operator: &str, left: i128, right: i128) -> Completion {
        let count = u32::try_from(right).ok();
        let result = match operator {
            "/" | "%" if right == 0 => return self.throw("RangeError", "Division by zero"),
            "+" => left.checked_add(right),
            "-" => left.checked_sub(right),
            "*" => left.checked_mul(right),
            "/" => left.checked_div(right),
            "%" => left.checked_rem(right),
            "**" => count.and_then(|count| left.checked_pow(count)),
            "&" => Some(left & right),
            "|" => Some(left | right),
            "^" => Some(left ^ right),
            "<<" => count.and_then(|it| left.checked_shl(it).filter(|wide| wide >> it == left)),
            ">>" => count.map(|count| left >> count.min(127)),
            _ => return self.throw("TypeError", "BigInts have no unsigned right shift"),
        };
        result.map_or_else(
            || unsupported("a BigInt beyond 128 bits"),
            |it| Ok(Value::BigInt(it)),
        )
    }
}
