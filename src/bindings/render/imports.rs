//! The traits that a host implements, and the tables that lead compiled code to them.

use minijinja::{Value, context};

use super::code::Function;
use super::crossing::{self, Scene};
use super::typed::described;
use super::world;
use crate::abi::ExternType;
use crate::bindings::model::names::{literal, quoted};
use crate::bindings::model::{Api, Import, Needs, Signature, Standing, Trait};

/// Names the store for `__wait_for!`. A parameter of an adapter never has this name.
pub const LEND: &str = "let __store = runtime::raw::Lent::of(cx);";

/// What the templates know as `imports`.
pub fn view(api: &Api) -> Value {
    let mut rows = Vec::from_iter(api.imports.iter().map(|it| row(it, &adapter_path(it))));
    let is_built_in = |place: &usize| api.imports[*place].builtin.is_some();
    let builtin_rows = (0..rows.len()).filter(is_built_in);
    let builtin_rows = Vec::from_iter(builtin_rows.map(|place| rows[place].clone()));
    let mut adapters = Vec::from_iter(api.imports.iter().filter_map(|it| adapter(api, it)));
    let is_plain = |it: &&(String, Vec<usize>)| api.imports[it.1[0]].typed.is_none();
    for Trait { name, methods, .. } in api.traits.iter().filter(|_| api.world.is_none()) {
        for (method, places) in methods.iter().filter(is_plain) {
            let mut path = format!("<H as {name}>::{method}");
            if api.interface.is_async {
                let import = &api.imports[places[0]];
                adapters.push(awaiting_adapter(import, &path));
                path = adapter_path(import) + AWAITED;
            }
            (places.iter()).for_each(|&place| rows[place] = row(&api.imports[place], &path));
        }
    }
    let all_built_in = builtin_rows.len() == rows.len();
    let has_overrides = api.imports.iter().any(|it| it.is_override);
    let names = api.traits.iter().map(|it| it.name.as_str());
    let items = (api.interface.imports.iter()).filter(|it| !matches!(it.ty, ExternType::Func(_)));
    context! {
        traits => Vec::from_iter(api.traits.iter().map(|it| trait_view(api, it))),
        // All that a host's type must implement.
        bounds => Vec::from_iter(names.chain(bounds(api.services.needs).iter().copied())).join(" + "),
        // Whether every method has a default, so that any type can be the host.
        all_provided => all_built_in || (api.traits.iter().all(|it| it.traps_by_default) && !has_overrides),
        rows,
        builtin_rows,
        adapters,
        others => Vec::from_iter(items.map(|it| {
            format!("{} {}: `{}`", quoted(&it.module), quoted(&it.name), it.ty)
        })),
    }
}

pub fn bounds(needs: Needs) -> &'static [&'static str] {
    match needs {
        Needs::Nothing => &[],
        Needs::Wasi => &["AsRef<Wasi>"],
        Needs::Threads => &["AsRef<Wasi>", "Clone", "Send", "'static"],
    }
}

/// `subject` with the bounds for `needs`, if there are any.
fn bounded(subject: &str, needs: Needs) -> Option<String> {
    (needs > Needs::Nothing).then(|| format!("{subject}: {}", bounds(needs).join(" + ")))
}

fn trait_view(api: &Api, the_trait: &Trait) -> Value {
    let imports = &api.imports;
    let members = (the_trait.methods.iter()).map(|(name, places)| (name, &imports[places[0]]));
    let builtins = members.clone().filter_map(|it| it.1.builtin.as_ref());
    let deciding = builtins.filter(|builtin| builtin.standing == Standing::Default);
    let needs = deciding.map(|it| it.needs).max().unwrap_or_default();
    let method = |(name, import)| {
        let function = trait_method(name, import, needs, the_trait.traps_by_default);
        match api.interface.is_async {
            true => awaited_method(import, function).member(),
            false => function.member(),
        }
    };
    context! {
        name => &the_trait.name,
        module => &the_trait.title,
        docs => super::docs::lines(&the_trait.docs),
        is_overrides => members.clone().all(|it| it.1.is_override),
        traps => the_trait.traps_by_default,
        bounds => [bounds(needs), &["Sized"]].concat().join(" + "),
        methods => Vec::from_iter(members.map(method)),
    }
}

/// `given` is what the trait itself asks of the host.
fn trait_method(name: &String, import: &Import, given: Needs, traps: bool) -> Function {
    if let Some(lifted) = &import.lifted {
        return world::trait_method(import, lifted, traps);
    }
    let typed = import.typed.as_ref();
    let signature = typed.map_or(&import.signature, |it| &it.signature);
    let mut cx = "cx".to_owned();
    while typed.is_some() && signature.params.iter().any(|it| it.0 == cx) {
        cx += "_";
    }
    let function = Function::new(
        format!("fn {name}"),
        &format!("{cx}: &mut Context<'_, Self>"),
    );
    let mut function = function.with(signature);
    let mut summary = format!("The import {}.", import.title);
    if let Some(builtin) = &import.builtin {
        let params = import.signature.params.iter();
        let args: String = params.map(|(name, _)| format!(", {name}")).collect();
        function.body = vec![format!("{}(cx{args})", adapter_path(import))];
        function.bound = bounded("Self", builtin.needs).filter(|_| builtin.needs > given);
        summary += &match &builtin.standing {
            Standing::Wanting(reason) => format!(" By default it traps, because {reason}."),
            _ => " By default it does what the built-in does.".to_owned(),
        };
    } else if import.is_override {
        summary = format!("Runs in place of the module's own {}.", import.title);
    } else if traps {
        let title = literal(&import.title);
        function.body = vec![format!("Err(runtime::raw::missing_import({title}))")];
        summary += " By default it traps.";
    }
    function.docs = described(typed.map_or("", |it| &it.docs), summary);
    function
}

fn awaited_method(import: &Import, mut function: Function) -> Function {
    let is_built_in = import.builtin.is_some() && import.lifted.is_none();
    for default in &mut function.body {
        *default = match is_built_in {
            true => format!(
                "runtime::raw::by_default(cx, {}, move |cx| {default})",
                import.index
            ),
            false => format!("std::future::ready({default})"),
        };
    }
    function.awaited()
}

const AWAITED: &str = "_awaited";

/// The function that compiled code calls for the `async` method at `path`.
fn awaiting_adapter(import: &Import, path: &str) -> String {
    let head = format!("pub fn {}{AWAITED}<H: HostImports>", import.name);
    let mut function = Function::new(head, "cx: &mut Context<'_, H>").with(&import.signature);
    let params = import.signature.params.iter();
    let args: String = params.map(|(name, _)| format!(", {name}")).collect();
    let (index, host) = (import.index, format!("{path}(cx{args})"));
    function.body = vec![LEND.into()];
    function.body.extend(match import.builtin {
        None => vec![format!("runtime::__wait_for!(__store, {host})")],
        Some(_) => vec![
            format!("runtime::__wait_for!(__store, {host}, unless_default {index})?"),
            format!(
                "    .map_or_else(|| {}(cx{args}), Ok)",
                adapter_path(import)
            ),
        ],
    });
    function.is_mechanical = true;
    function.free()
}

/// The function that stands for a built-in import, in the shape of a trait's method.
fn adapter(api: &Api, import: &Import) -> Option<String> {
    if let Some(lifted) = &import.lifted {
        return Some(world::adapter(api, import, lifted));
    }
    if let Some(typed) = &import.typed {
        let head = format!("pub fn {}<H: HostImports>", import.name);
        let signature = Signature::raw(&import.signature.lowered(api.word), &[]);
        let mut function = Function::new(head, "cx: &mut Context<'_, H>").with(&signature);
        function.body = crossing::body(api, &signature, &typed.plan, crossing::CONTEXT);
        function.is_mechanical = true;
        return Some(function.free());
    }
    let builtin = import.builtin.as_ref()?;
    let generics = bounded("H", builtin.needs).unwrap_or("H".into());
    let head = format!("pub fn {}<{generics}>", import.name);
    let mut function = Function::new(head, "cx: &mut Context<'_, H>").with(&import.signature);
    function.body = Scene::new(api, "&mut cx.raw").lines(&builtin.call);
    let uses = |name: &str| function.body.iter().any(|line| line.contains(name));
    let uses_all = uses("cx.") && import.signature.params.iter().all(|it| uses(&it.0));
    function.is_mechanical = !uses_all
        || matches!(builtin.standing, Standing::Wanting(_))
        || function.body.iter().any(|line| line.ends_with('{'));
    Some(function.free())
}

fn adapter_path(import: &Import) -> String {
    format!("crate::builtins::{}", import.name)
}

/// A row of the runtime's `host_fns!`.
fn row(import: &Import, function: &str) -> String {
    let slots = |count| Vec::from_iter((0..count).map(|slot: usize| slot.to_string())).join(" ");
    let params = slots(import.signature.params.len());
    let results = slots(import.signature.results.len());
    format!("{} => {function}, [{params}] -> [{results}];", import.index)
}
