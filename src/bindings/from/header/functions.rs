//! The typed functions that a header gives a module's exports and imports.

use std::collections::{HashMap, HashSet};

use super::description::{self, Linkage, Named, Prototype, Ty};
use super::types::Types;
use crate::abi::{ExternType, FuncType, ValType};
use crate::bindings::from::signatures::plans;
use crate::bindings::from::{Declared, Export, Import};
use crate::bindings::model::c::{CType, Carrier};
use crate::bindings::model::names::{self, quoted};
use crate::bindings::model::{
    Builder, Expr, Function, Mode, Owner, Plan, Signature, Step, Target, Type, Typed,
};

/// Whose function it is, which decides what its pointers are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    /// The guest's, with a heap to copy arguments to.
    Guest,
    GuestWithoutHeap,
    Host,
}

impl Types<'_> {
    /// Adds the functions and variables, and says why for each that it leaves out.
    pub fn add_exports(&self, module: &Declared, typed: &mut Typed) {
        let side = match module.roles.allocator {
            Some(_) => Side::Guest,
            None => Side::GuestWithoutHeap,
        };
        let all = || module.names.exports.iter().copied();
        // As in a declaration, a new name goes before an old one.
        let mut exports = HashMap::<_, _>::from_iter(all().map(|it| (&*it.wasm.name, it)));
        exports.extend(all().map(|it| (it.name, it)));
        let exported = |name: &str| exports.get(name).copied();
        let methods = HashSet::from_iter(all().map(|it| names::snake_case(it.name)));
        let imports = HashSet::<_>::from_iter(module.names.imports.iter().map(|it| it.name));
        let mut unbound = Vec::new();
        for function in &self.header.functions {
            let name = function.wasm_name();
            let export = exported(&name).filter(|it| !module.roles.initializes(it));
            let Some((export, ty)) = export.and_then(|it| Some((it, it.func()?))) else {
                let reason = match function.linkage {
                    _ if imports.contains(&*name) => continue,
                    Linkage::Static => "it is static, and the module is not built from `sources`",
                    Linkage::External(_) => "the module does not export it",
                };
                unbound.push((function.name.clone(), reason.to_owned()));
                continue;
            };
            match self.signature(function, ty, side) {
                Ok(signature) => add_function(module, &methods, function, export, signature, typed),
                Err(reason) => _ = typed.untyped_exports.insert(export.position, reason),
            }
        }
        for variable in &self.header.variables {
            match exported(&variable.name).and_then(|it| self.variable(variable, it)) {
                Some(function) => typed.functions.push(function),
                None => {
                    let reason = "the module does not export its address";
                    unbound.push((variable.name.clone(), reason.to_owned()));
                }
            }
        }
        let others = self.header.unbound.iter().cloned();
        (typed.untyped_functions).extend(unbound.into_iter().chain(others));
    }

    fn variable(&self, variable: &Named<Ty>, export: Export) -> Option<Function> {
        let ExternType::Global(global) = export.wasm.ty else {
            return None;
        };
        let target = match &variable.it {
            Ty::Array(item, _) => item,
            whole => whole,
        };
        let ty = Type::C(self.stored(target).ptr(), Carrier::Direct(ValType::I32));
        let index = Expr::Number(export.wasm.index as usize);
        let address = Expr::call("runtime::raw::Typed::global", [Expr::Instance, index]);
        let mut plan = Builder::default();
        let pointer = plan.add(Step::Lift(address, ty.clone()));
        (global.content == ValType::I32 && !global.mutable).then(|| Function {
            name: export.name.to_owned(),
            title: format!("no function, but points to the variable {}", export.title()),
            docs: variable.docs.clone(),
            owner: Owner::Instance,
            export: Some(export.position),
            signature: Signature {
                params: Vec::new(),
                results: vec![ty],
            },
            plan: Plan {
                scope: None,
                body: plan.finish(vec![pointer]),
            },
        })
    }

    /// The signature of an imported function, if it can have one, and its comment.
    pub fn import(&self, import: &Import) -> Option<(Option<Signature>, String)> {
        let function = self.functions.get(import.name)?;
        let signature = self.signature(function, import.func()?, Side::Host);
        Some((signature.ok(), function.docs.clone()))
    }

    fn signature(
        &self,
        function: &description::Function,
        actual: &FuncType,
        side: Side,
    ) -> Result<Signature, String> {
        let Prototype {
            params,
            result,
            is_variadic,
        } = &function.prototype;
        if *is_variadic {
            return Err("it takes a variable number of arguments".into());
        }
        let mut signature = Signature {
            params: Vec::new(),
            results: Vec::new(),
        };
        for (name, ty) in names::params(&function.params, params.len())
            .into_iter()
            .zip(params)
        {
            signature.params.push((name, self.param(ty, side)?));
        }
        signature.results.extend(match result {
            Ty::Void => None,
            _ if is_text(result) && side != Side::Host => {
                Some(Type::pointer(Target::CStr, Mode::Shared))
            }
            _ => Some(self.by_value(result, side)?),
        });
        match signature.lowered(ValType::I32) {
            lowered if lowered == *actual => Ok(signature),
            lowered => Err(format!(
                "the header's declaration stands for `fn{lowered}`, and the module has `fn{actual}`"
            )),
        }
    }

    fn param(&self, ty: &Ty, side: Side) -> Result<Type, String> {
        Ok(match (ty, side) {
            (_, Side::Guest) if is_text(ty) => Type::Lent(CType::Text, Mode::Shared),
            (_, Side::Host) if is_text(ty) => Type::pointer(Target::CStr, Mode::Shared),
            (Ty::Pointer { to, is_const }, Side::Guest)
                if self.is_complete(to) || **to == Ty::Void =>
            {
                let mode = if *is_const {
                    Mode::Shared
                } else {
                    Mode::Mutable
                };
                Type::Lent(self.stored(to), mode)
            }
            _ => self.by_value(ty, side)?,
        })
    }

    fn by_value(&self, ty: &Ty, side: Side) -> Result<Type, String> {
        match (self.carrier(ty)?, side) {
            (Carrier::Address, Side::GuestWithoutHeap) => {
                Err("it passes a struct by value, and the module exports no allocator".into())
            }
            (carrier, _) => Ok(Type::C(self.value(ty), carrier)),
        }
    }
}

fn is_text(ty: &Ty) -> bool {
    matches!(ty, Ty::Pointer { to, is_const: true } if to.is_char())
}

/// A function that takes one function pointer comes with a twin that takes a closure, unless
/// one of the exports' `methods` has its name.
fn add_function(
    module: &Declared,
    methods: &HashSet<String>,
    function: &description::Function,
    export: Export,
    signature: Signature,
    typed: &mut Typed,
) {
    let name = match export.is_renamed() {
        true => export.name,
        false => &function.name,
    };
    let title = quoted(&function.name);
    let new = |name: String, title, own: Option<usize>, signature| Function {
        name,
        title,
        docs: function.docs.clone(),
        owner: Owner::Instance,
        export: own,
        plan: plans::for_export(module, export.position, &signature),
        signature,
    };
    let (mut twin, mut pointers) = (signature.clone(), 0);
    for (_, ty) in &mut twin.params {
        if let Type::C(CType::FnPtr(prototype), _) = ty {
            (*ty, pointers) = (Type::Closure((**prototype).clone()), pointers + 1);
        }
    }
    let own = new(
        name.to_owned(),
        title.clone(),
        Some(export.position),
        signature,
    );
    typed.functions.push(own);
    let name = format!("{}_with", names::snake_case(name));
    if pointers == 1 && module.interface.closures && !methods.contains(&name) {
        let title = format!("{title} with a closure, which lasts until it returns");
        typed.functions.push(new(name, title, None, twin));
    }
}
