//! Makes a typed function of a wrapper, which is the JavaScript around one export.

use super::declared::Declared;
use super::params::{self, Param, Slot};
use super::results::Results;
use super::syntax::Literal;
use super::trace::{Call, Entry, Form, Term, trace};
use super::{Module, Reason, Role, Wrapper, has_plain_types, not_understood};
use crate::abi::ValType;
use crate::bindings::from::glue::declarations::Member;
use crate::bindings::model::names::{self, quoted};
use crate::bindings::model::{Builder, Expr, Function, Owner, Receiver, Signature, Step, js};

/// `class` is empty for a function of the module itself. Adds the exports that free memory to `freeing`.
pub fn function(
    module: &Module,
    class: &str,
    wrapper: &Wrapper,
    freeing: &mut Vec<String>,
) -> Result<Function, Reason> {
    let (mut entry, outcome) = trace(&wrapper.code, class, None)?;
    let call = (entry.call.take()).ok_or_else(|| not_understood("a wrapper without a call"))?;
    let export = module.export(&call.export)?;
    let fits = export
        .func()
        .filter(|it| it.params.len() == call.args.len() && module.has_method(&export));
    let ty = fits.ok_or("its glue is for another build of the module")?;
    if !has_plain_types(ty) {
        return Err(not_understood("an export of this type"));
    }
    let frees = Vec::from_iter(outcome.ends().into_iter().flat_map(|it| it.2));
    let member = declaration(module, class, wrapper);

    let count = wrapper.code.params.len();
    let has_receiver = matches!(wrapper.role, Role::Method | Role::Setter);
    entry.types.insert(count, class.into());
    let mut params = Vec::new();
    for place in 0..count + usize::from(has_receiver) {
        let slots = slots(wrapper, class, &entry, &call, place, &ty.params)?;
        let value = if place < count {
            Expr::Param(place)
        } else {
            Expr::Name("self")
        };
        let declared = Declared::new(member.params.get(place).and_then(|it| it.ty.as_deref()));
        let is_own =
            |it: &&Call| matches!(it.args.first(), Some(Term::Param(own, _)) if *own == place);
        let freed = frees.iter().any(is_own);
        params.push(Param::new(
            module,
            (place, value),
            slots,
            declared,
            &entry,
            freed,
        )?);
    }

    let mut plan = Builder::default();
    let scratch = entry.scratch.as_ref().map(|(name, bytes)| {
        let export = module.helper(name, 1, 1)?;
        let address = plan.add(Step::Call(export, vec![Expr::Integer(-bytes)]));
        plan.run(Step::Finally(export, *bytes));
        Ok::<_, Reason>(address)
    });
    let scratch = scratch.transpose()?;
    let mut args = Vec::from_iter(call.args.iter().zip(&ty.params).map(|pair| match pair {
        (Term::Scratch(1, 0), ValType::I32) => scratch.clone(),
        _ => None,
    }));
    params::pass(&mut plan, &mut params, &mut args)?;
    let args: Option<Vec<_>> = args.into_iter().collect();
    let args = args.ok_or_else(|| not_understood("one of the export's arguments"))?;
    let returned = plan.enter(module.declared.interface, export.position, args);
    params.iter().for_each(|it| it.copy_back(&mut plan));
    let results = Results {
        module,
        declared: Declared::new(member.result.as_deref()),
        returned: returned
            .into_iter()
            .zip(ty.results.iter().copied())
            .collect(),
        scratch,
        ty: None,
    };
    let (value, result) = results.lift(&mut plan, &outcome)?.unzip();

    entry
        .mallocs
        .iter()
        .try_for_each(|it| module.note_malloc(it))?;
    freeing.extend(frees.iter().map(|it| it.export.clone()));
    let receiver = match params.get(count) {
        Some(this) if this.is_moved() => Receiver::Given,
        Some(_) => Receiver::Lent,
        None => Receiver::None,
    };
    let owner = match module.class(class) {
        Some(class) => Owner::Type(class.name.clone(), receiver),
        None if class.is_empty() => Owner::Instance,
        None => return Err(not_understood("how its class frees an object")),
    };
    let given = Vec::from_iter(member.params.iter().map(|it| Some(it.name.clone())));
    let types = params.iter().map(Param::rust_type);
    Ok(Function {
        name: match wrapper.role {
            _ if owner == Owner::Instance && export.is_renamed() => export.name.into(),
            Role::Constructor => "new".into(),
            Role::Setter | Role::StaticSetter => format!("set_{}", wrapper.name),
            Role::Static if module.methods.contains(&(class, &*wrapper.name)) => {
                format!("{}_static", wrapper.name)
            }
            Role::Method | Role::Static => wrapper.name.clone(),
        },
        title: format!("the package's {}", quoted(&wrapper.path(class))),
        docs: member.docs,
        owner,
        export: Some(export.position),
        signature: Signature {
            params: names::params(&given, count)
                .into_iter()
                .zip(types)
                .collect(),
            results: Vec::from_iter(result),
        },
        plan: js::finish(plan, Vec::from_iter(value)),
    })
}

/// What the `.d.ts` says of a wrapper, and where that is silent what its own comment says.
fn declaration(module: &Module, class: &str, wrapper: &Wrapper) -> Member {
    use crate::bindings::from::glue::declarations::Param;
    let declarations = &module.described.declarations;
    let count = wrapper.code.params.len();
    let sole = |name: &str| match declarations.overloads(class, name) {
        [only] => Some(only.clone()),
        _ => None,
    };
    let field = || {
        let mut member = sole(&wrapper.name)?;
        let (name, ty) = ("value".into(), member.result.take());
        member.params = vec![Param { name, ty }];
        Some(member)
    };
    let declared = match wrapper.role {
        Role::Setter | Role::StaticSetter => sole(&format!("set {}", wrapper.name)).or_else(field),
        _ => sole(&wrapper.name),
    };
    let mut member = (declared.filter(|it| it.params.len() == count)).unwrap_or_default();
    let comment = &wrapper.comment;
    if member.docs.is_empty() {
        member.docs.clone_from(&comment.docs);
    }
    member.result = member.result.or(comment.result.clone());
    if member.params.is_empty() {
        let param = |name: &String| Param {
            name: name.clone(),
            ty: (comment.params.iter().find(|it| it.name == *name)).and_then(|it| it.ty.clone()),
        };
        member.params = wrapper.code.params.iter().map(param).collect();
    }
    member
}

/// The export's parameters that depend on the wrapper's at `place`.
fn slots(
    wrapper: &Wrapper,
    class: &str,
    entry: &Entry,
    call: &Call,
    place: usize,
    carriers: &[ValType],
) -> Result<Vec<Slot>, Reason> {
    let is_own = |term: &Term| matches!(term, Term::Param(own, _) if *own == place);
    let without = |literal| {
        let absent = trace(&wrapper.code, class, Some((place, literal)))
            .ok()?
            .0
            .call?;
        (absent.export == call.export && absent.args.len() == call.args.len())
            .then_some(absent.args)
    };
    let absent = match entry.tested.contains(&place) {
        true => without(Literal::Undefined)
            .or_else(|| without(Literal::Null))
            .map(Some),
        false => Some(None),
    };
    let absent = absent.ok_or_else(|| not_understood("how an absent parameter is passed"))?;
    let mut slots = Vec::new();
    for (position, present) in call.args.iter().enumerate() {
        let absent = match (absent.as_ref().map(|it| &it[position]), present) {
            (None, _) if is_own(present) => None,
            (None, _) => continue,
            (Some(Term::Literal(it)), _) if Term::Literal(it.clone()) != *present => {
                Some(it.clone())
            }
            // The length of an absent copy is whatever the last copy left behind.
            (Some(_), Term::Param(_, Form::Length)) if is_own(present) => {
                Some(Literal::number(0.0))
            }
            (Some(_), Term::Param(_, Form::Length)) => continue,
            (Some(absent), _) if absent == present => continue,
            (Some(_), _) => return Err(not_understood("how an absent parameter is passed")),
        };
        if matches!(present, Term::Param(..)) && !is_own(present) {
            return Err(not_understood("parameters that depend on each other"));
        }
        slots.push(Slot {
            position,
            carrier: carriers[position],
            present: present.clone(),
            absent,
        });
    }
    Ok(slots)
}
