//! Writes the model as a Rust crate. The templates hold what every binding has, and the files here
//! write what depends on the module.

mod c;
mod code;
mod crossing;
mod docs;
mod imports;
mod methods;
mod services;
mod support;
mod typed;
mod world;

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value, context};

pub use self::support::support_crate;
use super::model::names::{literal, quoted};
use super::model::{Api, Function, Needs, Support, Type, js};
use crate::abi::ValType;

/// The text of each file, by its path inside the crate.
pub type Files = BTreeMap<String, String>;

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/binding");

/// The package is `{prefix}-{name}`, and `source` is the name of the module's file.
pub fn binding_crate(api: &Api, name: &str, prefix: &str, source: &str) -> Files {
    let (interface, allocator) = (api.interface, api.allocator);
    let (crates, needs) = (&api.services.crates, api.services.needs);
    let has_pointers = api.c_items.is_some() && api.memory.is_some() && api.word == ValType::I32;
    let has_plans =
        !api.typed.functions.is_empty() || api.imports.iter().any(|it| it.typed.is_some());
    let converts = api.world.is_none() && (has_plans || has_pointers || api.has_handles());
    let raw_methods = api
        .methods
        .iter()
        .map(|it| methods::method(api, it).member());
    let heap = (allocator.is_some() || converts).then(|| {
        context! {
            alloc => format!("{:?}", allocator.map(|allocator| allocator.alloc)),
            free => format!("{:?}", allocator.and_then(|allocator| allocator.free)),
            stack_pointer => format!("{:?}", interface.stack_pointer),
        }
    });
    let dependency = |(support, features): (&Support, &Vec<&'static str>)| {
        let features = features
            .iter()
            .copied()
            .chain(support.feature_for(interface.is_async, interface.fuel));
        context! { key => support.key(), name => support.name(), features => Vec::from_iter(features) }
    };
    let view = context! {
        name,
        name_literal => literal(name),
        prefix,
        source => quoted(source),
        dependencies => Vec::from_iter(crates.iter().map(dependency)),
        interruptible => interface.interruptible,
        is_async => interface.is_async,
        fuel => interface.fuel,
        direct_calls => methods::direct_calls(api),
        copiers => Vec::from_iter(crates.keys().filter_map(|it| it.copier())),
        has_tags => interface.has_tags,
        has_lines => interface.has_lines,
        has_last_words => interface.has_last_words,
        has_shared_memory => interface.has_shared_memory,
        wasi => needs >= Needs::Wasi,
        emscripten => crates.contains_key(&Support::Emscripten),
        builtin_bounds => imports::bounds(needs).join(" + "),
        linked_bounds => match needs {
            Needs::Threads => imports::bounds(needs).join(" + "),
            _ => [imports::bounds(needs), &["Send", "'static"]].concat().join(" + "),
        },
        default_host => if needs >= Needs::Wasi { "Wasi" } else { "()" },
        imports => imports::view(api),
        methods => Vec::from_iter(typed::functions_of(api, None).chain(raw_methods)),
        types => Vec::from_iter(api.typed.types.iter().map(|it| typed::view(api, it))),
        has_c_types => api.c_items.is_some(),
        has_pointers,
        closures => interface.closures,
        header => api.c_items.as_ref().and_then(c::view),
        component => api.world.is_some(),
        wit_types => Vec::from_iter(api.world.iter().flatten().map(|it| world::view(api, it))),
        wasm_bindgen => api.services.constants.iter().any(|it| it.name == js::WASM_BINDGEN),
        js_values => crates.contains_key(&Support::JsValues),
        memory => api.memory.map(|(index, ty)| context! { index, shared => ty.shared }),
        table => api.table.map(|index| context! { index }),
        constants => Vec::from_iter(api.services.constants.iter().map(|it| services::constant(api, it))),
        initialize => services::initialize(api).free(),
        takes_host => api.takes_host(),
        heap,
        allocator => allocator.is_some(),
        word => code::rust_type(&Type::Wasm(api.word)),
    };
    let manifest = include_str!("../../../templates/binding/manifest.toml.jinja");
    let mut files = manifests(manifest, &view);
    for template in TEMPLATES.files() {
        let name = template.path().with_extension("");
        if name.extension().is_some_and(|extension| extension == "rs") {
            let text = template.contents_utf8().expect("templates are text");
            files.insert(format!("src/{}", name.display()), render(text, &view));
        }
    }
    // A template that renders to nothing makes no file.
    files.retain(|_, text| !text.is_empty());
    files
}

/// A typed function's Rust signature.
pub fn declaration(api: &Api, function: &Function) -> String {
    typed::function(api, function).declaration()
}

/// A crate's `Cargo.toml`, and a `rustfmt.toml` that keeps the workspace's own from applying.
fn manifests(template: &str, view: &Value) -> Files {
    let rustfmt = ("rustfmt.toml".into(), "style_edition = \"2024\"\n".into());
    Files::from([("Cargo.toml".into(), render(template, view)), rustfmt])
}

fn render(template: &str, view: &Value) -> String {
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build();
    let mut environment = Environment::new();
    environment.set_syntax(syntax.expect("the delimiters are the usual ones"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment
        .render_str(template, view.clone())
        .expect("the templates fit their view")
}
