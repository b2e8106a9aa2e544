//! How the values of a signature cross, whether the declaration or a header has given it.

use crate::abi::ValType;
use crate::bindings::from::Declared;
use crate::bindings::model::c::Carrier;
use crate::bindings::model::{
    Block, Builder, Empty, Expr, Mode, Plain, Plan, Pointer, Signature, Status, Step, Target, Type,
};

const TO_WASM: &str = "runtime::raw::c::Scalar::to_wasm";

/// What a struct is passed by.
const COPY: Pointer = Pointer {
    target: Target::Value(Plain::Declared),
    mode: Mode::Shared,
    optional: false,
};

struct Planner {
    plan: Builder,
    word: ValType,
    /// What is left to do once the function has returned.
    afterwards: Vec<Step>,
}

/// Copies the arguments in, calls the export at `position`, and copies the results out.
pub fn for_export(module: &Declared, position: usize, signature: &Signature) -> Plan {
    let mut this = Planner::new(module);
    let room = (signature.result_by_address()).map(|ty| this.plan.add(Step::Room(ty.clone())));
    let mut args = Vec::from_iter(room.clone());
    for (place, (_, ty)) in signature.params.iter().enumerate() {
        args.extend(this.lower(Expr::Param(place), ty));
    }
    let words = this.plan.enter(module.interface, position, args);
    this.catch_up();
    let mut words = room.into_iter().chain(words);
    let results = (signature.results.iter()).map(|ty| this.lift(&mut words, ty));
    let results = results.collect();
    this.finish(results)
}

/// Copies the arguments out, calls the host's function at `path`, and copies the results in.
pub fn for_import(module: &Declared, path: &str, signature: &Signature) -> Plan {
    let (mut this, mut words) = (Planner::new(module), (0..).map(Expr::Param));
    let room = signature.result_by_address().and_then(|_| words.next());
    let args = (signature.params.iter()).map(|(_, ty)| this.for_host(&mut words, ty));
    let call = Step::Host(path.to_owned(), args.collect());
    let results = this.plan.add_with(signature.results.len(), call);
    this.catch_up();
    if let Some(room) = room {
        this.plan.run(Step::Store(room, results[0].clone()));
        return this.finish(Vec::new());
    }
    let results = results.into_iter().zip(&signature.results);
    let words = results.flat_map(|(it, ty)| this.lower(it, ty)).collect();
    this.finish(words)
}

impl Planner {
    fn new(module: &Declared) -> Self {
        Self {
            plan: Builder::default(),
            word: module.roles.word(),
            afterwards: Vec::new(),
        }
    }

    fn catch_up(&mut self) {
        (self.afterwards.drain(..)).for_each(|step| self.plan.run(step));
    }

    fn finish(self, values: Vec<Expr>) -> Plan {
        Plan {
            scope: None,
            body: self.plan.finish(values),
        }
    }

    fn carrier(&self, ty: &Type) -> Type {
        Type::Wasm(ty.lowered(self.word)[0])
    }

    /// The WebAssembly values for a value of the host's.
    fn lower(&mut self, value: Expr, ty: &Type) -> Vec<Expr> {
        if let Some(pointer) = ty.as_pointer() {
            let (span, words) = self.plan.copy_in(value.clone(), pointer, Empty::Allocated);
            if pointer.mode == Mode::Mutable {
                self.afterwards.push(Step::CopyBack(span, value, pointer));
            }
            return words;
        }
        vec![match ty {
            Type::C(_, Carrier::Address) => {
                return self
                    .plan
                    .copy_in(value.borrowed(), COPY, Empty::Allocated)
                    .1;
            }
            Type::C(..) | Type::Closure(_) => Expr::call(TO_WASM, [value]),
            Type::Lent(_, mode) => {
                let address = self.plan.add(Step::Lend(value.clone(), *mode));
                if *mode == Mode::Mutable {
                    self.afterwards.push(Step::TakeBack(value, address.clone()));
                }
                address
            }
            Type::Status(status) => {
                let of = |name, it| Expr::Closure(name, Expr::call(TO_WASM, [it]).into());
                let failure = of("code", Expr::Field(Expr::Name("code").into(), "0"));
                let success = match status.value {
                    Some(_) => of("value", Expr::Name("value")),
                    None => {
                        let first = status.successes.first().copied().unwrap_or(0);
                        Expr::Closure("()", Expr::Integer(first).into())
                    }
                };
                value.method("map_or_else", [failure, success])
            }
            _ => self.plan.cast(value, ty, &self.carrier(ty)),
        }]
    }

    /// A value of the host's for as many of `words` as carry it.
    fn lift(&mut self, words: &mut impl Iterator<Item = Expr>, ty: &Type) -> Expr {
        let mut words = Vec::from_iter(words.take(ty.lowered(self.word).len()));
        match (ty, ty.as_pointer()) {
            (_, Some(pointer)) if pointer.optional => {
                let is_null = self
                    .plan
                    .add(Step::Equals(words[0].clone(), Expr::Number(0)));
                let outer = self.plan.begin_block();
                let none = (self.plan).end_block(Block::default(), vec![Expr::option(None)]);
                let copy = self.plan.add(Step::CopyOut(words, pointer));
                let some = self.plan.end_block(outer, vec![Expr::option(Some(copy))]);
                self.plan.add(Step::If(is_null, none, some))
            }
            (_, Some(pointer)) => self.plan.add(Step::CopyOut(words, pointer)),
            (Type::C(_, Carrier::Address), _) => self.plan.add(Step::CopyOut(words, COPY)),
            (Type::C(..), _) => self.plan.add(Step::Lift(words.remove(0), ty.clone())),
            (Type::Status(status), _) => self.result(words.remove(0), status),
            _ => self.plan.cast(words.remove(0), &self.carrier(ty), ty),
        }
    }

    fn result(&mut self, word: Expr, status: &Status) -> Expr {
        let value = |plan: &mut Builder, ty: &Type| plan.add(Step::Lift(word.clone(), ty.clone()));
        let outer = self.plan.begin_block();
        let success = (status.value.as_ref()).map(|ty| value(&mut self.plan, ty));
        let success = Expr::call("Ok", [Expr::Values(Vec::from_iter(success))]);
        let success = self.plan.end_block(Block::default(), vec![success]);
        let code = Expr::call("ErrorCode", [value(&mut self.plan, &status.code)]);
        let failure = self.plan.end_block(outer, vec![Expr::call("Err", [code])]);
        self.plan.add(match &status.successes[..] {
            [] => Step::If(word.method("is_negative", []), failure, success),
            codes => {
                let codes = Expr::List(codes.iter().copied().map(Expr::Integer).collect());
                let is_among = Expr::call("<[_]>::contains", [codes, word.borrowed()]);
                Step::If(is_among, success, failure)
            }
        })
    }

    /// The argument that a host's function gets, which may borrow a copy.
    fn for_host(&mut self, words: &mut impl Iterator<Item = Expr>, ty: &Type) -> Expr {
        let words = Vec::from_iter(words.take(ty.lowered(self.word).len()));
        let copy = self.lift(&mut words.iter().cloned(), ty);
        let Some(pointer) = ty.as_pointer() else {
            return copy;
        };
        let is_value = matches!(pointer.target, Target::Value(_));
        match (pointer.mode, pointer.optional) {
            (Mode::Owned, _) => copy,
            (Mode::Shared, false) => copy.borrowed(),
            (Mode::Shared, true) => copy.method(if is_value { "as_ref" } else { "as_deref" }, []),
            (Mode::Mutable, _) => {
                let copy = self.plan.add(Step::Variable(copy));
                let contents = match is_value {
                    true => copy.clone(),
                    false => Expr::Deref(copy.clone().into()),
                };
                self.afterwards
                    .push(Step::Store(words[0].clone(), contents));
                Expr::BorrowMut(copy.into())
            }
        }
    }
}
