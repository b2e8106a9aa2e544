//! Writes the model as a Rust crate. The templates hold what every binding has, and the files here
//! write what depends on the module.

mod code;
mod crossing;
mod imports;
mod methods;
mod support;

use std::collections::BTreeMap;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value, context};

use self::code::Function;
pub use self::support::support_crate;
use super::model::names::{literal, quoted};
use super::model::{Action, Api, Expr, Needs, Support, Type};
use crate::abi::ExternType;
use crate::wasm::{Import, Interface};

/// The text of each file, by its path inside the crate.
pub type Files = BTreeMap<String, String>;

macro_rules! sources {
    ($($name:literal),*) => {
        [$((concat!("src/", $name), include_str!(concat!("../../../templates/binding/", $name, ".jinja")))),*]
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

/// The package is `{prefix}-{name}`, and `source` is the name of the module's file.
pub fn binding_crate(api: &Api, name: &str, prefix: &str, source: &str) -> Files {
    let Api {
        interface,
        allocator,
        ..
    } = api;
    let (crates, needs) = (&api.services.crates, api.services.needs);
    let converts = (api.methods.iter()).any(|it| matches!(it.action, Action::Convert(..)));
    let heap = (allocator.is_some() || converts).then(|| {
        context! {
            alloc => format!("{:?}", allocator.map(|allocator| allocator.alloc)),
            free => format!("{:?}", allocator.and_then(|allocator| allocator.free)),
            stack_pointer => format!("{:?}", interface.stack_pointer),
        }
    });
    let dependency = |(support, features): (&Support, &Vec<&'static str>)| {
        context! { name => support.name(), features => features.clone() }
    };
    let view = context! {
        name,
        name_literal => literal(name),
        prefix,
        source => quoted(source),
        dependencies => Vec::from_iter(crates.iter().map(dependency)),
        interruptible => interface.interruptible,
        services => services(interface),
        wasi => needs >= Needs::Wasi,
        emscripten => crates.contains_key(&Support::Emscripten),
        builtin_bounds => imports::bounds(needs).join(" + "),
        linked_bounds => match needs {
            Needs::Threads => imports::bounds(needs).join(" + "),
            _ => [imports::bounds(needs), &["Send", "'static"]].concat().join(" + "),
        },
        default_host => if needs >= Needs::Wasi { "Wasi" } else { "()" },
        imports => imports::view(api),
        methods => Vec::from_iter(api.methods.iter().map(|it| methods::method(it).member())),
        memory => api.memory.map(|(index, ty)| context! { index, shared => ty.shared }),
        table => api.table.map(|index| context! { index }),
        constants => Vec::from_iter(api.services.constants.iter().map(code::constant)),
        initialize => initialize(api).free(),
        takes_host => api.takes_host(),
        heap,
        allocator => allocator.is_some(),
        word => code::rust_type(Type::Wasm(api.word)),
    };
    let manifest = include_str!("../../../templates/binding/manifest.toml.jinja");
    let mut files = manifests(manifest, &view);
    let source = |(path, template): &(&str, &str)| ((*path).to_owned(), render(template, &view));
    files.extend(SOURCES.iter().map(source));
    files.retain(|_, text| !text.is_empty());
    files
}

/// What a new instance does after the module's start function.
fn initialize(api: &Api) -> Function {
    let positions = api.initializers.iter().copied().map(Expr::Number);
    let own = Expr::call(
        "raw::call_each",
        [Expr::Instance, Expr::List(positions.collect())],
    );
    let steps = (api.services.before_start.iter().chain([&own])).chain(&api.services.after_start);
    let steps = Vec::from_iter(steps.map(|step| code::lines(step, "instance", &[]).join("\n")));
    Function {
        head: "fn initialize<H>".into(),
        params: vec!["instance: &mut raw::Borrowed<'_, H>".into()],
        result: Some("Result<(), Trap>".into()),
        body: steps.join("?;\n").lines().map(String::from).collect(),
        ..Function::default()
    }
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

/// A crate's `Cargo.toml`, and a `rustfmt.toml` that keeps the workspace's own from applying.
fn manifests(template: &str, view: &Value) -> Files {
    Files::from([
        ("Cargo.toml".to_owned(), render(template, view)),
        (
            "rustfmt.toml".to_owned(),
            "style_edition = \"2024\"\n".to_owned(),
        ),
    ])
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
