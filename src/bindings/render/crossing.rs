//! Expressions, and the steps that carry values into the guest and out again.

use super::code::{c_type, rust_type, true_tuple, tuple};
use super::imports::LEND;
use crate::bindings::model::c::CType;
use crate::bindings::model::names::literal;
use crate::bindings::model::{
    Action, Api, Block, Empty, Expr, Mode, Plan, Pointer, Signature, Step, Target, Type,
};

/// What an import calls its instance.
pub const CONTEXT: &str = "cx";
const HANDLE: &str = "runtime::raw::Handle";

/// The function that code is written for.
pub struct Scene<'a> {
    api: &'a Api<'a>,
    /// How it borrows its instance.
    instance: String,
    /// An import's have no names of their own.
    params: Vec<&'a str>,
}

/// The body of a typed function, which reaches the instance as `owner`.
pub fn body(api: &Api, signature: &Signature, plan: &Plan, owner: &str) -> Vec<String> {
    let mut scene = Scene::new(api, "");
    scene.params = Vec::from_iter(signature.params.iter().map(|it| it.0.as_str()));
    if let [(_, Step::Whole(whole))] = &plan.body.steps[..] {
        scene.instance = format!("&mut {owner}.raw");
        return scene.lines(whole);
    }
    let (call, raw) = (scene.local("call"), scene.local("raw"));
    let (cx, closures) = (scene.local(CONTEXT), scene.local("closures"));
    let pointers = signature.params.iter().filter_map(|(name, ty)| {
        let Type::Closure(prototype) = ty else {
            return None;
        };
        let ty = c_type(&CType::FnPtr(prototype.clone().into()));
        Some(format!("let {name}: {ty} = {closures}.add({name});"))
    });
    let mut lines = Vec::from_iter(pointers);
    let has_closures = !lines.is_empty();
    scene.instance = format!("{call}.instance()");
    let borrowed = match has_closures || owner == CONTEXT {
        true => format!("runtime::raw::Access::borrow(&mut {cx}.raw)"),
        false => format!("{owner}.raw.borrow()"),
    };
    let given = plan.scope.map_or(&borrowed, |_| &raw);
    lines.push(format!("let mut {call} = crate::sys::HEAP.call({given});"));
    lines.extend(
        api.has_handles()
            .then(|| format!("{call}.free_dropped()?;")),
    );
    let results = scene.steps(&plan.body, &mut lines);
    lines.push(format!("{call}.finish().map(|()| {results})"));
    let text = match plan.scope {
        Some((scope, constant)) => {
            format!(
                "{scope}({borrowed}, &sys::{constant}, |{raw}| {})",
                braced(lines)
            )
        }
        None if has_closures => {
            format!(
                "Closures::scope({owner}, |{cx}, {closures}| {})",
                braced(lines)
            )
        }
        None => lines.join("\n"),
    };
    text.lines().map(String::from).collect()
}

fn braced(lines: Vec<String>) -> String {
    let text = lines.join("\n");
    let indented: String = text.lines().map(|line| format!("    {line}\n")).collect();
    format!("{{\n{indented}}}")
}

impl<'a> Scene<'a> {
    pub fn new(api: &'a Api<'a>, instance: &str) -> Self {
        Self {
            api,
            instance: instance.into(),
            params: Vec::new(),
        }
    }

    /// The lines that compute `expr`.
    pub fn lines(&self, expr: &Expr) -> Vec<String> {
        let mut lines = Vec::new();
        let last = self.text(expr, &mut lines);
        lines.extend(last.lines().map(String::from));
        lines
    }

    /// A name for a local that hides no parameter.
    fn local(&self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.params.contains(&name.as_str()) {
            name += "_local";
        }
        name
    }

    fn variable(&self, number: usize) -> String {
        self.local(&format!("v{number}"))
    }

    fn each(&self, items: &[Expr], before: &mut Vec<String>) -> Vec<String> {
        items.iter().map(|it| self.text(it, before)).collect()
    }

    fn text(&self, expr: &Expr, before: &mut Vec<String>) -> String {
        match expr {
            Expr::Instance => self.instance.clone(),
            Expr::Param(position) => match self.params.get(*position) {
                Some(name) => (*name).into(),
                None => format!("arg{position}"),
            },
            Expr::Variable(number) => self.variable(*number),
            Expr::Number(number) => number.to_string(),
            Expr::Integer(number) => number.to_string(),
            Expr::Float(number) if number.is_finite() => format!("{number:?}"),
            Expr::Float(number) => format!("f64::from_bits({:#x})", number.to_bits()),
            Expr::Bool(value) => value.to_string(),
            Expr::Text(text) => literal(text),
            Expr::Constant(name) => format!("&sys::{name}"),
            Expr::Name(name) => (*name).into(),
            Expr::Variant(ty, name) => format!("{ty}::{name}"),
            Expr::Call(path, args) => format!("{path}({})", self.each(args, before).join(", ")),
            Expr::Method(receiver, name, args) => {
                let args = self.each(args, before).join(", ");
                format!("{}.{name}({args})", self.text(receiver, before))
            }
            Expr::Field(value, name) => format!("{}.{name}", self.text(value, before)),
            Expr::Borrow(value) => format!("&{}", self.text(value, before)),
            Expr::BorrowMut(value) => format!("&mut {}", self.text(value, before)),
            Expr::Deref(value) => format!("*{}", self.text(value, before)),
            Expr::Closure(name, body) => format!("|{name}| {}", self.text(body, before)),
            Expr::Block(block) => {
                let mut lines = Vec::new();
                let values = self.steps(block, &mut lines);
                braced([lines, vec![format!("Ok({values})")]].concat())
            }
            Expr::Local(name, value) => {
                let name = self.local(name);
                let line = format!("let {name} = &mut {};", self.text(value, before));
                before.push(line);
                name
            }
            Expr::Values(items) => tuple(self.each(items, before)),
            Expr::Tuple(items) => true_tuple(self.each(items, before)),
            Expr::List(items) => format!("&[{}]", self.each(items, before).join(", ")),
        }
    }

    /// Adds the block's statements, and gives its values.
    fn steps(&self, block: &Block, lines: &mut Vec<String>) -> String {
        for (results, step) in &block.steps {
            let value = self.step(step, lines);
            let names = tuple(results.iter().map(|it| self.variable(*it)));
            lines.push(match step {
                Step::Variable(_) => format!("let mut {names} = {value};"),
                _ if results.is_empty() => format!("{value};"),
                _ => format!("let {names} = {value};"),
            });
        }
        tuple(self.each(&block.values, lines))
    }

    fn block(&self, block: &Block) -> String {
        let mut lines = Vec::new();
        let values = self.steps(block, &mut lines);
        lines.extend((!block.values.is_empty()).then_some(values));
        braced(lines)
    }

    fn step(&self, step: &Step, before: &mut Vec<String>) -> String {
        let (call, instance) = (self.local("call"), &self.instance);
        let mut of = |expr: &Expr| self.text(expr, before);
        match step {
            Step::Value(value) | Step::Variable(value) | Step::Whole(value) => of(value),
            Step::Service(value) => of(value) + "?",
            Step::Assign(variable, value) => format!("{} = {}", of(variable), of(value)),
            Step::Cast(value, from, to) => cast(&call, &of(value), from, to),
            Step::Equals(left, right) => format!("{} == {}", of(left), of(right)),
            Step::Enter(export, args) | Step::Call(export, args) => {
                let borrowed = match step {
                    Step::Enter(..) => format!("{call}.enter()"),
                    _ => format!("runtime::raw::Access::borrow({instance})"),
                };
                let (method, args) = (self.raw_method(*export), self.each(args, before).join(", "));
                let wrap = match self.api.interface.is_async {
                    true => "crate::exports::direct",
                    false => "crate::instance::wrap",
                };
                format!("{wrap}({borrowed}).{method}({args})?")
            }
            Step::Finally(export, argument) => {
                format!("{call}.finally({export}, {})?", *argument as u64)
            }
            Step::CopyIn(value, pointer, empty) => {
                let contents = match pointer.optional {
                    true => format!("{}.as_deref()", of(value)),
                    false => format!("Some(&*{})", of(value)),
                };
                let how = match (pointer.mode, empty) {
                    (Mode::Shared | Mode::Mutable, _) => "lend",
                    (Mode::Owned, Empty::Allocated) => "give",
                    (Mode::Owned, Empty::Dangling) => "give_or_dangle",
                };
                format!("{call}.{how}({contents})?")
            }
            Step::CopyBack(span, value, pointer) => match pointer.optional {
                true => format!("{call}.copy_back({}, {})?", of(span), of(value)),
                false => format!("{call}.copy_back({}, Some({}))?", of(span), of(value)),
            },
            Step::CopyOut(words, pointer) => {
                copy_out(&call, &self.each(words, before).join(", "), *pointer)
            }
            Step::Load(number, address, offset) => {
                format!("{call}.load::<{number}>({}, {offset})?", of(address))
            }
            Step::Store(address, value) => {
                format!("{call}.store({}, &{})?", of(address), of(value))
            }
            Step::Room(ty) => format!("{call}.lend(Some(&{}::default()))?.address", rust_type(ty)),
            Step::Lend(value, Mode::Shared) => format!("In::lend(&{}, &mut {call})?", of(value)),
            Step::Lend(value, _) => format!("InOut::lend(&{}, &mut {call})?", of(value)),
            Step::TakeBack(value, address) => {
                format!("InOut::take_back({}, &{call}, {})?", of(value), of(address))
            }
            Step::Lift(word, ty) => {
                format!(
                    "<{} as runtime::raw::c::Scalar>::from_wasm({})",
                    rust_type(ty),
                    of(word)
                )
            }
            Step::Host(path, args) => {
                let args = [vec![CONTEXT.into()], self.each(args, before)].concat();
                let host = format!("{path}({})", args.join(", "));
                let borrowed = format!("runtime::raw::Access::borrow({instance})");
                before.push(format!(
                    "let {CONTEXT} = &mut crate::instance::wrap({borrowed});"
                ));
                if !self.api.interface.is_async {
                    return host + "?";
                }
                before.push(LEND.into());
                format!("runtime::__wait_for!(__store, {host})?")
            }
            Step::Address(handle) => format!(
                "{HANDLE}::resource({}).address(runtime::raw::Keeper::of({instance}))? as {}",
                of(handle),
                self.api.word,
            ),
            Step::Release(handle, Type::Declared(..)) => {
                format!("{HANDLE}::into_resource({}).release()", of(handle))
            }
            Step::Release(handles, _) => format!(
                "{}.into_iter().for_each(|it| {HANDLE}::into_resource(it).release())",
                of(handles)
            ),
            Step::Adopt(name, address, destructor) => format!(
                "{call}.adopt_object::<{name}>({}, {destructor})?",
                of(address)
            ),
            Step::If(test, then, otherwise) => {
                format!(
                    "if {} {} else {}",
                    of(test),
                    self.block(then),
                    self.block(otherwise)
                )
            }
            Step::IfSome(option, variable, some, none) => {
                let (name, option) = (self.variable(*variable), of(option));
                let (some, none) = (self.block(some), self.block(none));
                format!("if let Some({name}) = {option} {some} else {none}")
            }
            Step::Fail(error) => format!("return Err({})", of(error)),
        }
    }

    fn raw_method(&self, export: usize) -> &str {
        let mut methods = self.api.methods.iter();
        let raw = methods.find(|it| matches!(it.action, Action::Call(own, _) if own == export));
        &raw.expect("a plan calls only exports that have methods")
            .name
    }
}

fn cast(call: &str, value: &str, from: &Type, to: &Type) -> String {
    let case = |name: &str| {
        let number = rust_type(from);
        format!("{name}::ALL.into_iter().find(|it| *it as i64 as {number} == {value})")
    };
    match (from, to) {
        (Type::Size, _) => format!("{call}.word({value})?"),
        (_, Type::Size) => format!("{value}.to_u64() as usize"),
        (_, Type::Bool) => format!("{value} != 0"),
        (_, Type::Char) => format!("char::from_u32({value} as u32).ok_or(TrapKind::TypeMismatch)?"),
        (_, Type::Declared(name, _)) => case(name) + ".ok_or(TrapKind::TypeMismatch)?",
        (_, Type::Optional(inner)) => case(&rust_type(inner)),
        (Type::Declared(..) | Type::Bool, _) => format!("{value} as i64 as {}", rust_type(to)),
        _ => format!("{value} as {}", rust_type(to)),
    }
}

fn copy_out(call: &str, words: &str, pointer: Pointer) -> String {
    let owner = match pointer.mode {
        Mode::Owned => "runtime::raw::Owner::Host",
        Mode::Shared | Mode::Mutable => "runtime::raw::Owner::Guest",
    };
    match pointer.target {
        Target::Slice(_) => format!("{call}.vec({words}, {owner})?"),
        Target::Str => format!("{call}.string({words}, {owner})?"),
        Target::CStr => format!("{call}.c_string({words}, {owner})?"),
        Target::Value(_) => format!("{call}.value({words})?"),
    }
}
