//! Fills in the templates of a binding crate.

use std::collections::BTreeSet;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};

use super::builtins::Builtins;
use super::code::{literal, quoted, rust_type};
use super::config::ConfigError;
use super::imports::Imports;
use super::renamed::{Extent, Renamed};
use super::roles::Roles;
use super::{BindingCrate, Files, Generated, Support, emscripten, exports, wrapper};
use crate::abi::ExternType;
use crate::wasm::{Import, Interface};

macro_rules! sources {
    ($($name:literal),*) => {
        [$((concat!("src/", $name), include_str!(concat!("../../templates/binding/", $name, ".jinja")))),*]
    };
}

/// A template that renders to nothing makes no file.
const SOURCES: &[(&str, &str)] = &sources![
    "lib.rs",
    "instance.rs",
    "builder.rs",
    "exports.rs",
    "imports.rs",
    "builtins.rs",
    "sys.rs"
];

pub fn binding_crate(request: &BindingCrate) -> Result<Generated, Vec<ConfigError>> {
    let BindingCrate {
        interface, config, ..
    } = request;
    let extent = if request.options.exports.is_some() {
        Extent::Kept
    } else {
        Extent::Whole
    };
    let module = Renamed::new(interface, extent, config)?;
    let roles = Roles::new(&module, config)?;
    let builtins = Builtins::new(&module, &roles);
    let command = roles.start.filter(|_| builtins.uses_wasi());
    let methods = exports::methods(
        &module,
        &roles,
        config,
        if command.is_some() { "run" } else { "" },
    )?;
    let emscripten = emscripten_layout(&module, &roles, &builtins, request)?;

    let mut support = BTreeSet::from([Support::Runtime]);
    support.extend((builtins.uses_wasi() || emscripten.is_some()).then_some(Support::Wasi));
    support.extend(emscripten.is_some().then_some(Support::Emscripten));

    let allocator = roles.allocator.as_ref();
    let heap = (allocator.is_some() || !config.signatures.is_empty()).then(|| {
        context! {
            alloc => format!("{:?}", allocator.map(|allocator| allocator.alloc.position)),
            free => format!("{:?}", allocator.and_then(|allocator| Some(allocator.free?.position))),
            stack_pointer => format!("{:?}", interface.stack_pointer),
        }
    });
    let model = context! {
        name => request.name,
        name_literal => literal(request.name),
        prefix => request.prefix,
        source => quoted(request.source),
        interruptible => interface.interruptible,
        services => services(interface),
        wasi => builtins.uses_wasi(),
        emscripten,
        emscripten_files => builtins.emscripten().iter().any(emscripten::Builtin::needs_wasi),
        builtin_bounds => builtins.bounds().join(" + "),
        default_host => if builtins.uses_wasi() { "Wasi" } else { "()" },
        imports => Value::from(Serde(Imports::new(&module, &builtins, config.missing_imports))),
        methods,
        memory => roles.memory.map(|(index, ty)| context! { index, shared => ty.shared }),
        table => roles.table.map(|index| context! { index }),
        initializers => Vec::from_iter(roles.initializers.iter().map(|export| export.position)),
        command => command.map(|start| context! { position => start.position }),
        heap,
        allocator => allocator.is_some(),
        word => rust_type(wrapper::word(&roles)),
    };
    let mut files = manifests(
        include_str!("../../templates/binding/manifest.toml.jinja"),
        &model,
    );
    files.extend(
        SOURCES
            .iter()
            .map(|(path, template)| ((*path).to_owned(), render(template, &model))),
    );
    files.retain(|_, text| !text.is_empty());
    Ok(Generated { files, support })
}

/// The methods of the runtime's `Services` that name what the module needs.
fn services(interface: &Interface) -> Vec<&'static str> {
    let is_item = |import: &Import| !matches!(import.ty, ExternType::Func(_));
    [
        ("tags", interface.has_tags),
        ("shared_memory", interface.has_shared_memory),
        ("imported_items", interface.imports.iter().any(is_item)),
    ]
    .into_iter()
    .filter_map(|(service, is_needed)| is_needed.then_some(service))
    .collect()
}

fn emscripten_layout(
    module: &Renamed,
    roles: &Roles,
    builtins: &Builtins,
    request: &BindingCrate,
) -> Result<Option<String>, Vec<ConfigError>> {
    if !builtins.uses_emscripten() {
        return Ok(None);
    }
    let exports = Vec::from_iter(
        module
            .exports
            .iter()
            .map(|export| (export.name, export.wasm)),
    );
    let version = request.config.emscripten.as_ref();
    match emscripten::layout(
        &builtins.emscripten(),
        &exports,
        roles.table == Some(0),
        version,
    ) {
        Ok(layout) => Ok(Some(layout.trim_end().to_owned())),
        Err(error) => Err(vec![ConfigError::new(
            &["emscripten"],
            error.to_string(),
            error.help(),
        )]),
    }
}

/// A crate's `Cargo.toml`, and a `rustfmt.toml` that keeps the workspace's own from applying.
pub fn manifests(template: &str, model: &Value) -> Files {
    Files::from([
        ("Cargo.toml".to_owned(), render(template, model)),
        (
            "rustfmt.toml".to_owned(),
            "style_edition = \"2024\"\n".to_owned(),
        ),
    ])
}

fn render(template: &str, model: &Value) -> String {
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build();
    let mut environment = Environment::new();
    environment.set_syntax(syntax.expect("the delimiters are the usual ones"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment
        .render_str(template, model.clone())
        .expect("the templates fit the model")
}
