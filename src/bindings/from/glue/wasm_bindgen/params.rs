//! From what a wrapper passes to its export, to Rust's parameters and the steps that pass them.

use super::declared::{Declared, slice};
use super::helpers::Content;
use super::syntax::Literal;
use super::trace::{Entry, Form, Term};
use super::{Module, Reason, glue, not_understood};
use crate::abi::ValType;
use crate::bindings::model::{
    Builder, Empty, Expr, Mode, Number, Plain, Pointer, Step, Target, Type, js,
};

/// One of the export's parameters, as one of the wrapper's decides it.
pub struct Slot {
    pub position: usize,
    pub carrier: ValType,
    pub present: Term,
    /// What it is if the wrapper's is left out.
    pub absent: Option<Literal>,
}

pub struct Param {
    pub value: Expr,
    /// Without the `Option`, if the glue itself tests for that.
    ty: Type,
    slots: Vec<Slot>,
    kind: Kind,
    /// Its JavaScript value, and the result of copying it.
    js: Option<Expr>,
    span: Option<Expr>,
}

/// In the order in which they are passed, so that a failure leaves nothing with the guest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Number,
    Object,
    Copied(Mode),
    /// A copy, and a typed array that the guest copies it back to.
    Mirrored,
    Value,
}

pub fn constant(number: f64, carrier: ValType) -> Result<Expr, Reason> {
    Ok(match carrier {
        ValType::I32 => Expr::Integer((number as i64 as i32).into()),
        ValType::I64 => Expr::Integer(number as i64),
        ValType::F32 if number.abs() <= f32::MAX.into() => Expr::Float(number),
        ValType::F64 => Expr::Float(number),
        _ => return Err(not_understood("a constant")),
    })
}

impl Param {
    /// `freed` says whether the glue frees a copy of it after the call.
    pub fn new(
        module: &Module,
        (place, value): (usize, Expr),
        slots: Vec<Slot>,
        declared: Declared,
        entry: &Entry,
        freed: bool,
    ) -> Result<Self, Reason> {
        let forms = Vec::from_iter(slots.iter().filter_map(|slot| match slot.present {
            Term::Param(_, form) => Some((form, slot.carrier)),
            _ => None,
        }));
        let own = entry
            .types
            .get(&place)
            .map_or(declared.name, String::as_str);
        let class = |mode| match module.class(own) {
            Some(class) => Ok((Type::Declared(class.name.clone(), mode), Kind::Object)),
            None => Err(not_understood("the class of a parameter")),
        };
        let numbers = |view: super::helpers::View| match declared.view() {
            Some(named) if named.2.bits() == view.2.bits() => named.2,
            _ => view.2,
        };
        let lent = match (entry.copied_back.contains(&place), freed) {
            (true, true) => Mode::Mutable,
            (false, true) => Mode::Shared,
            (false, false) => Mode::Owned,
            (true, false) => return Err(not_understood("a copy that is not freed")),
        };
        let is_tested = slots.iter().any(|it| it.absent.is_some());
        use Form::{Added, Copy, Half, Itself, Length, Lent};
        use ValType::{I32, I64, Ref};
        let (ty, kind) = match forms[..] {
            [(Form::Address, I32)] => class(Mode::Shared)?,
            [(Form::Moved, I32)] => class(Mode::Owned)?,
            [(Copy(Content::Text), I32), (Length, I32)] if lent != Mode::Mutable => {
                (Type::pointer(Target::Str, Mode::Shared), Kind::Copied(lent))
            }
            [(Copy(Content::Numbers(view)), I32), (Length, I32)] => {
                let mode = if lent == Mode::Owned {
                    Mode::Shared
                } else {
                    lent
                };
                (slice(numbers(view), mode), Kind::Copied(lent))
            }
            [
                (Copy(Content::Numbers(view)), I32),
                (Length, I32),
                (Added, I32) | (Itself, Ref(_)),
            ] => (slice(numbers(view), Mode::Mutable), Kind::Mirrored),
            [(Copy(Content::Values), I32), (Length, I32)] if !freed => {
                let item = declared.item().filter(|it| !it.is_optional);
                let ty = match item.map_or(Ok(Type::Data), |it| module.value_type(it))? {
                    class @ Type::Declared(_, Mode::Owned) => Type::List(class.into(), Mode::Owned),
                    item if holds_object(&item) => {
                        return Err(not_understood("an object inside a value"));
                    }
                    item => Type::List(item.into(), Mode::Shared),
                };
                (ty, Kind::Value)
            }
            [(Added | Lent, I32) | (Itself, Ref(_))] => match module.value_type(declared)? {
                // Nothing says whether the guest takes the object out of the value.
                ty if holds_object(&ty) => return Err(not_understood("an object inside a value")),
                ty => (ty, Kind::Value),
            },
            _ => {
                let ty = match forms[..] {
                    [(Form::Flag, I32)] => Some(Type::Bool),
                    [(Form::CodePoint, I32)] => Some(Type::Char),
                    [(Half(64, false), I32), (Half(64, true), I32)] => Some(Type::Wasm(I64)),
                    [(Itself, I64), (Half(128, true), I64)] => {
                        Some(Type::Number(Number::Signed(128)))
                    }
                    [(Form::Case(0), _)] => module.enumeration(own),
                    [(Itself, I32)] if own == "boolean" => Some(Type::Bool),
                    [(Itself, carrier)] => module.enumeration(own).or(Some(Type::Wasm(carrier))),
                    [(Form::Coerced(Number::Float(_)), _)] => Some(Type::Wasm(ValType::F32)),
                    [(Form::Coerced(_), _)] => Some(Type::Wasm(I32)),
                    _ => None,
                };
                let ty = ty.ok_or_else(|| not_understood("how a parameter is passed"))?;
                (ty, Kind::Number)
            }
        };
        if is_tested && matches!(kind, Kind::Mirrored | Kind::Copied(Mode::Mutable)) {
            return Err(not_understood("an optional mutable slice"));
        }
        // Such a value is `undefined` if it is left out.
        let is_whole = kind == Kind::Value && forms.len() == 1;
        Ok(Self {
            value,
            ty: match is_whole && declared.is_optional && !is_tested {
                true => ty.optional(),
                false => ty,
            },
            slots,
            kind,
            js: None,
            span: None,
        })
    }

    fn is_tested(&self) -> bool {
        self.slots.iter().any(|it| it.absent.is_some())
    }

    pub fn rust_type(&self) -> Type {
        match self.is_tested() {
            true => self.ty.clone().optional(),
            false => self.ty.clone(),
        }
    }

    pub fn is_moved(&self) -> bool {
        matches!(self.ty, Type::Declared(_, Mode::Owned) if self.kind == Kind::Object)
            || matches!(self.ty, Type::List(_, Mode::Owned))
    }

    fn words(&mut self, plan: &mut Builder) -> Result<Vec<Expr>, Reason> {
        let value = match self.is_moved() {
            true => self.value.clone().borrowed(),
            false => self.value.clone(),
        };
        if !self.is_tested() {
            return self.present(plan, value);
        }
        let variable = plan.variable();
        let some = plan.block(|plan| self.present(plan, Expr::Variable(variable)))?;
        let none = self
            .slots
            .iter()
            .map(|slot| match (&slot.absent, slot.carrier) {
                (Some(Literal::Null), ValType::Ref(_)) => Ok(Expr::option(None)),
                (absent, carrier) => match absent.as_ref().and_then(Literal::as_number) {
                    Some(number) => constant(number, carrier),
                    None => Err(not_understood("how an absent parameter is passed")),
                },
            });
        let none = plan.block(|_| none.collect())?;
        Ok(plan.add_with(self.slots.len(), Step::IfSome(value, variable, some, none)))
    }

    fn present(&mut self, plan: &mut Builder, value: Expr) -> Result<Vec<Expr>, Reason> {
        let (mut words, mut length) = (Vec::new(), None);
        let js = self
            .js
            .clone()
            .unwrap_or(Expr::Name("js_values::raw::Value::Undefined"));
        for slot in &self.slots {
            let carrier = Type::Wasm(slot.carrier);
            let form = match &slot.present {
                Term::Param(_, form) => *form,
                Term::Literal(it) if it.as_number().is_some() => {
                    words.push(constant(it.as_number().unwrap_or(0.0), slot.carrier)?);
                    continue;
                }
                _ => return Err(not_understood("how a parameter is passed")),
            };
            words.push(match (form, slot.carrier) {
                (Form::Address | Form::Moved, _) => plan.add(Step::Address(value.clone())),
                (Form::Added, _) => plan.add(glue("add", [js.clone()])),
                (Form::Lent, _) => plan.add(glue("lend", [js.clone()])),
                (Form::Itself, ValType::Ref(_)) => plan.add(glue("reference", [js.clone()])),
                (Form::Copy(_), _) => {
                    let (items, target) = match self.ty {
                        Type::Pointer(pointer) => (value.clone(), pointer.target),
                        _ => {
                            let numbers = Target::Slice(Plain::Number(Number::Signed(32)));
                            (plan.add(glue("add_each", [js.clone()])), numbers)
                        }
                    };
                    let (mode, empty) = match self.kind {
                        Kind::Copied(mode) if mode != Mode::Owned => (mode, Empty::Allocated),
                        _ => (Mode::Owned, Empty::Dangling),
                    };
                    let (span, mut both) = plan.copy_in(items, Pointer::to(target, mode), empty);
                    (self.span, length) = (Some(span), both.pop());
                    both.remove(0)
                }
                (Form::Length, _) => length.take().expect("a copy comes before its length"),
                (Form::Half(bits, true), _) => {
                    let upper = (value.clone())
                        .method("wrapping_shr", [Expr::Number(usize::from(bits / 2))]);
                    plan.cast(upper, &self.ty, &carrier)
                }
                (Form::Coerced(number), _) => {
                    let coerced = plan.cast(value.clone(), &self.ty, &Type::Number(number));
                    plan.cast(coerced, &Type::Number(number), &carrier)
                }
                _ => plan.cast(value.clone(), &self.ty, &carrier),
            });
        }
        Ok(words)
    }

    /// What follows the call.
    pub fn copy_back(&self, plan: &mut Builder) {
        let value = self.value.clone();
        match (self.kind, &self.ty, self.span.clone(), self.js.clone()) {
            (Kind::Copied(Mode::Mutable), Type::Pointer(pointer), Some(span), _) => {
                plan.run(Step::CopyBack(span, value, *pointer));
            }
            (Kind::Mirrored, _, _, Some(array)) => plan.run(glue("copy_back", [array, value])),
            _ => {}
        }
    }
}

/// Fills in the export's arguments.
pub fn pass(
    plan: &mut Builder,
    params: &mut [Param],
    args: &mut [Option<Expr>],
) -> Result<(), Reason> {
    for param in params.iter_mut().filter(|it| it.kind >= Kind::Mirrored) {
        let value = param.value.clone().borrowed();
        param.js = Some(js::lower(plan, value, &param.rust_type()));
    }
    let mut order = Vec::from_iter(params.iter_mut());
    order.sort_by_key(|it| it.kind);
    for param in &mut order {
        let words = param.words(plan)?;
        (param.slots.iter().zip(words)).for_each(|(slot, word)| args[slot.position] = Some(word));
    }
    for param in order.iter().filter(|it| it.is_moved()) {
        let value = match (&param.ty, param.is_tested()) {
            (Type::List(..), true) => param.value.clone().method("unwrap_or_default", []),
            _ => param.value.clone(),
        };
        plan.run(Step::Release(value, param.rust_type()));
    }
    Ok(())
}

fn holds_object(ty: &Type) -> bool {
    match ty {
        Type::List(item, _) => holds_object(item),
        _ => matches!(ty, Type::Declared(_, Mode::Owned)),
    }
}
