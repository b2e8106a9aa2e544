//! A Rust function for each that a module has registered, and a few that its classes need besides.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::embind;
use super::types::{self, Place, Types, distinct, list_of};
use crate::bindings::from::glue::declarations::{Declarations, Member};
use crate::bindings::from::glue::emscripten::embind::Registered;
use crate::bindings::from::glue::emscripten::embind::registry::{self, Callable, Role, TypeId};
use crate::bindings::hosts::emscripten;
use crate::bindings::model::names::{self, quoted};
use crate::bindings::model::{
    Builder, Expr, Function, Number, Owner, Receiver, Signature, Step, Type, Typed, js,
};

/// `throws` says whether the host throws the module's C++ exceptions.
pub fn describe(registered: &Registered, throws: bool, typed: &mut Typed) {
    let registry = registered.registry();
    let describer = Describer {
        types: Types::new(&registry),
        registered,
        throws,
    };
    typed.types = describer.types.declared_types(&registered.declarations);
    let (mut members, mut lent) = (BTreeMap::<_, Members>::new(), BTreeSet::new());
    for (position, callable) in registry.callables.iter().enumerate() {
        match callable.class.map(|id| registry.class(id)) {
            Some(None) => {
                let reason = "its class is not registered".to_owned();
                typed
                    .untyped_functions
                    .push((quoted(&callable.name), reason));
            }
            // A later one takes the place of an earlier, as in JavaScript.
            class => {
                _ = members
                    .entry(class.flatten())
                    .or_default()
                    .insert(key(callable), position)
            }
        }
        lent.extend(
            describer
                .lent_class(callable)
                .into_iter()
                .flat_map(|it| registry.lineage(it).last()),
        );
    }
    for class in [None]
        .into_iter()
        .chain((0..registry.classes.len()).map(Some))
    {
        let members = members.remove(&class).unwrap_or_default();
        let mut functions = Vec::new();
        for (position, name) in named(&members) {
            match describer.function(position, class, name) {
                Ok(described) => functions.extend(described),
                Err(reason) => typed
                    .untyped_functions
                    .push((describer.title(position, class), reason)),
            }
        }
        if let Some(class) = class {
            functions.extend(
                describer
                    .vector_functions(class, &members)
                    .into_iter()
                    .flatten(),
            );
            let is_lent = registry.lineage(class).any(|it| lent.contains(&it));
            functions.extend(is_lent.then(|| describer.delete(class)));
        }
        let names = distinct(functions.iter().map(|it| &*it.name));
        let named = functions
            .into_iter()
            .zip(names)
            .map(|(it, name)| Function { name, ..it });
        typed.functions.extend(named);
    }
}

/// The position of each of a class's callables, by its name, whether it takes an object, and its
/// number of other parameters.
type Members = BTreeMap<(String, bool, usize), usize>;

fn takes_object(role: Role) -> bool {
    matches!(
        role,
        Role::Method | Role::Getter { is_static: false } | Role::Setter { is_static: false }
    )
}

/// A name may go on with those of its parameters, as in `move(x, y)`.
fn split_name(callable: &Callable) -> (&str, Vec<&str>) {
    let (name, params) = callable
        .name
        .split_once('(')
        .unwrap_or((&callable.name, ""));
    let params = params
        .trim_end_matches([')', ' '])
        .split(',')
        .map(str::trim);
    (name.trim(), params.filter(|it| !it.is_empty()).collect())
}

fn key(callable: &Callable) -> (String, bool, usize) {
    let (name, has_object) = (split_name(callable).0, takes_object(callable.role));
    let name = match callable.role {
        Role::Constructor => "new".into(),
        Role::Setter { .. } => format!("set_{name}"),
        _ => name.into(),
    };
    (
        name,
        has_object,
        callable.params.len() - usize::from(has_object),
    )
}

/// Of overloads, the one with the fewest parameters keeps the name. The others add their number.
fn named(members: &Members) -> Vec<(usize, String)> {
    let mut fewest = HashMap::new();
    let mut named = Vec::from_iter(
        members
            .iter()
            .map(|((name, has_object, count), &position)| {
                match fewest.entry((name, has_object)).or_insert(count) == &count {
                    true => (position, name.clone()),
                    false => (position, format!("{name}_{count}")),
                }
            }),
    );
    named.sort();
    named
}

struct Describer<'a> {
    types: Types<'a>,
    registered: &'a Registered,
    throws: bool,
}

impl Describer<'_> {
    fn title(&self, position: usize, class: Option<usize>) -> String {
        let callable = &self.types.registry.callables[position];
        let owner = class.map(|it| &*self.types.registry.classes[it].name);
        let path =
            quoted(&Vec::from_iter(owner.into_iter().chain([split_name(callable).0])).join("."));
        match callable.role {
            Role::Constructor => format!("a constructor of {}", quoted(owner.unwrap_or_default())),
            Role::Function => format!("the function {path}"),
            Role::Method => format!("the method {path}"),
            Role::Getter { .. } => format!("the getter of {path}"),
            Role::Setter { .. } => format!("the setter of {path}"),
            Role::Constant(_) => format!("the module for its constant {path}"),
        }
    }

    /// The class of a result that the host does not own.
    fn lent_class(&self, callable: &Callable) -> Option<usize> {
        let lends = self.registered.lenders.contains(&callable.invoker);
        match self.types.registry.ty(callable.result?)? {
            _ if callable.role == Role::Constructor => None,
            registry::Type::Object(class) => lends.then_some(class),
            registry::Type::Pointer(class) => Some(class),
            _ => None,
        }
    }

    /// What TypeScript declares with the same name and as many parameters.
    fn declaration(
        &self,
        callable: &Callable,
        class: Option<usize>,
        count: usize,
    ) -> Option<&Member> {
        let declarations: &Declarations = &self.registered.declarations;
        let (name, count) = match callable.role {
            Role::Constructor => ("constructor", count),
            Role::Setter { .. } => (split_name(callable).0, 0),
            _ => (split_name(callable).0, count),
        };
        let owners = match class {
            Some(class) => vec![&*self.types.registry.classes[class].name],
            // The module's own interface has any name, and most often one such as `MainModule`.
            None => declarations
                .owners()
                .filter(|it| it.is_empty() || it.ends_with("Module"))
                .collect(),
        };
        let mut all = owners
            .into_iter()
            .flat_map(|it| declarations.overloads(it, name));
        all.find(|it| it.params.len() == count)
    }

    fn function(
        &self,
        position: usize,
        class: Option<usize>,
        name: String,
    ) -> Result<Vec<Function>, String> {
        let callable = &self.types.registry.callables[position];
        if callable.is_async {
            return Err("it gives a promise".into());
        }
        let has_object = takes_object(callable.role);
        let ids = &callable.params[usize::from(has_object)..];
        let declared = self.declaration(callable, class, ids.len());
        let refined = |id, place, typescript: Option<&String>| {
            let said = typescript
                .filter(|_| self.types.is_any(id))
                .and_then(|it| types::declared(it));
            said.map_or_else(|| self.types.of(id, place), Ok)
        };
        let (mut param_names, mut params) = (Vec::new(), Vec::new());
        for (at, &id) in ids.iter().enumerate() {
            let param = declared.and_then(|it| it.params.get(at));
            let own = split_name(callable).1.get(at).map(|it| it.to_string());
            let is_setter = matches!(callable.role, Role::Setter { .. });
            param_names.push(
                own.or(param.map(|it| it.name.clone()))
                    .or(is_setter.then(|| "value".into())),
            );
            match refined(id, Place::Param, param.and_then(|it| it.ty.as_ref()))? {
                Type::Tuple(items) if items.is_empty() => return Err("it takes a `void`".into()),
                ty => params.push(ty),
            }
        }
        let result = match (callable.role, class, callable.result) {
            (Role::Constructor, Some(class), _) => Some(self.types.handle(class)),
            (Role::Method, _, Some(id)) if let Some(item) = self.item_given_by(callable, id) => {
                Some(item?)
            }
            (_, _, Some(id)) => Some(refined(
                id,
                Place::Owned,
                declared.and_then(|it| it.result.as_ref()),
            )?),
            (_, _, None) => None,
        };
        let mut docs = declared.map(|it| it.docs.clone()).unwrap_or_default();
        let ownership = match (callable.role, self.lent_class(callable)) {
            (Role::Constructor, _) => "js_values::raw::Ownership::Constructed",
            (_, None) => "js_values::raw::Ownership::Copied",
            (_, Some(_)) => {
                docs += "\n\nThe module keeps the object that this gives: dropping the handle does not destroy it.";
                "js_values::raw::Ownership::Referenced"
            }
        };
        let signature = Signature {
            params: names::params(&param_names, params.len())
                .into_iter()
                .zip(params)
                .collect(),
            results: result
                .filter(|it| *it != Type::Tuple(Vec::new()))
                .into_iter()
                .collect(),
        };
        let receiver = if has_object {
            Receiver::Lent
        } else {
            Receiver::None
        };
        let which = Expr::Values(vec![
            Expr::Number(position),
            Expr::Text(callable.name.clone()),
        ]);
        let call = Call {
            method: "call",
            first_args: vec![which, Expr::Name(ownership)],
            class,
            receiver,
        };
        let title = self.title(position, class);
        let may_be_view = signature.results.iter().any(types::may_be_view)
            && callable.result.is_some_and(|id| self.types.is_any(id));
        let span = may_be_view.then(|| {
            let signature = Signature {
                params: signature.params.clone(),
                results: vec![Type::Tuple(vec![Type::Number(Number::Unsigned(32)); 2])],
            };
            let call = Call {
                method: "call_for_span",
                ..call.clone()
            };
            let docs = "For a result that is a view of the module's memory: its address and its \
                        length in bytes, in place of a copy.";
            self.finished(format!("{name}_span"), title.clone(), docs, signature, call)
        });
        let function = self.finished(name, title, docs.trim(), signature, call);
        Ok([function].into_iter().chain(span).collect())
    }

    /// Before it had `std::optional`, a vector's `get` gave a `val`.
    fn item_given_by(&self, get: &Callable, result: TypeId) -> Option<types::Mapped> {
        let mut all = self.types.registry.callables.iter();
        let is_push = |it: &&Callable| it.class == get.class && it.name == "push_back";
        let push =
            (get.name == "get" && self.types.is_any(result)).then(|| all.find(is_push))??;
        Some(
            self.types
                .of(*push.params.get(1)?, Place::Owned)
                .map(|it| match it {
                    Type::Optional(_) => it,
                    _ => it.optional(),
                }),
        )
    }

    /// `to_vec` and `from_slice`, for a class with the methods that `register_vector` gives.
    fn vector_functions(&self, class: usize, members: &Members) -> Option<[Function; 2]> {
        let method = |name: &str, count| members.get(&(name.into(), true, count)).copied();
        let (push, size, get) = (
            method("push_back", 1)?,
            method("size", 0)?,
            method("get", 1)?,
        );
        let (resize, _) = (method("resize", 2)?, method("set", 2)?);
        let new = *members.get(&("new".into(), false, 0))?;
        let id = self.types.registry.callables[push].params[1];
        let item = self
            .types
            .of(id, Place::Lent)
            .ok()
            .filter(|it| *it != Type::Tuple(Vec::new()))?;
        // Handles cannot be copied into a slice, so that holds references to them.
        let is_handle = matches!(self.types.registry.ty(id)?, registry::Type::Object(_));
        let list = list_of(if is_handle { item } else { types::owned(item) });
        let call = |method, positions: [usize; 3], receiver| Call {
            method,
            first_args: vec![Expr::Values(positions.map(Expr::Number).into())],
            class: Some(class),
            receiver,
        };
        let to_vec = Signature {
            params: Vec::new(),
            results: vec![list.clone()],
        };
        let from_slice = Signature {
            params: vec![("items".into(), list)],
            results: vec![self.types.handle(class)],
        };
        let read = call("vector_to_list", [push, size, get], Receiver::Lent);
        let fill = call("list_to_vector", [new, push, resize], Receiver::None);
        Some([
            self.finished(
                "to_vec".into(),
                "its methods".into(),
                "Copies all its items.",
                to_vec,
                read,
            ),
            self.finished(
                "from_slice".into(),
                "its methods".into(),
                "Makes one with copies of these items.",
                from_slice,
                fill,
            ),
        ])
    }

    fn delete(&self, class: usize) -> Function {
        let docs = "Destroys the object even if the handle does not own it, as one from a raw pointer does not.";
        let signature = Signature {
            params: Vec::new(),
            results: Vec::new(),
        };
        let call = Call {
            method: "delete",
            first_args: Vec::new(),
            class: Some(class),
            receiver: Receiver::Given,
        };
        self.finished(
            "delete".into(),
            "its destructor".into(),
            docs,
            signature,
            call,
        )
    }

    fn finished(
        &self,
        name: String,
        title: String,
        docs: &str,
        signature: Signature,
        call: Call,
    ) -> Function {
        let (mut plan, mut values) = (Builder::default(), Vec::new());
        if let Some(class) = call.class.filter(|_| call.receiver != Receiver::None) {
            let (this, ty) = (Expr::Name("self"), self.types.handle(class));
            values.push(js::lower(&mut plan, this.clone().borrowed(), &ty));
            if call.receiver == Receiver::Given {
                plan.run(Step::Release(this, ty));
            }
        }
        for (at, (_, ty)) in signature.params.iter().enumerate() {
            values.push(js::lower(&mut plan, Expr::Param(at), ty));
        }
        let mut outcome = embind(
            call.method,
            call.first_args.into_iter().chain([Expr::List(values)]),
        );
        if self.throws {
            outcome = emscripten::guest().method("caught", [plan.add(Step::Value(outcome))]);
        }
        let value = plan.add(Step::Service(outcome));
        let results = signature
            .results
            .first()
            .map(|_| js::lift(&mut plan, value));
        Function {
            name,
            title,
            docs: docs.into(),
            owner: (call.class).map_or(Owner::Instance, |it| {
                Owner::Type(self.types.classes[it].clone(), call.receiver)
            }),
            export: None,
            signature,
            plan: js::finish(plan, results.into_iter().collect()),
        }
    }
}

/// A method of the support crate, whose last argument lists the function's own as JavaScript values.
#[derive(Clone)]
struct Call {
    method: &'static str,
    first_args: Vec<Expr>,
    class: Option<usize>,
    receiver: Receiver,
}
