//! Turns the keys `preinitialize` and `frozen-imports` into what is run at build time.

use super::from::{self, Checked, Config, ConfigError, Declared, Extent, Import, Preinitialize};
use super::hosts::{self, Hosting};
use super::model::names::quoted;
use super::model::{Builtin, Standing};
use crate::abi::ExternType;
use crate::options::preinitialize::{self as recipe, Answer, Call, Recipe};
use crate::wasm::Interface;
use crate::wasm::component::World;

const KEY: &str = "preinitialize";
const FROZEN: &str = "frozen-imports";
const STEPS: u64 = 10_000_000_000;

/// `whole` has all of the module's exports, and `kept` those that its binding has.
pub fn recipe(whole: &Interface, kept: &Interface, config: &Config) -> Checked<Option<Recipe>> {
    let named = match &config.preinitialize {
        Preinitialize::Constructors(false) if config.frozen_imports.is_empty() => return Ok(None),
        Preinitialize::Constructors(false) => {
            let message = format!("`{FROZEN}` does nothing without `{KEY}`");
            let help = format!("add `{KEY} = true`, or remove the key");
            return Err(vec![ConfigError::new(&[FROZEN], message, help)]);
        }
        Preinitialize::Constructors(true) => None,
        Preinitialize::Export(name) => Some(name.as_str()),
    };
    if let Some(world) = &whole.world {
        from::wit::check_keys(config)?;
        return of_component(whole, world, named).map(Some);
    }
    let module = Declared::new(kept, Extent::Kept, config)?;
    let all = Declared::new(whole, Extent::Whole, config)?;
    let mut calls = stack_checks(&all);
    calls.extend((module.roles.initializers.iter()).map(|it| Call::of(&it.wasm.name)));
    if let Some(name) = named {
        let export = (all.names.declared_export(&[KEY], name)).map_err(|error| vec![error])?;
        if !(export.func()).is_some_and(|ty| ty.params.is_empty() && ty.results.is_empty()) {
            return Err(no_procedure(name));
        }
        let call = Call::of(&export.wasm.name);
        calls.extend(Some(call).filter(|it| !calls.contains(it)));
    }

    let imports = module.names.imports.iter();
    let imports = imports.zip(Hosting::new(&module).builtins);
    let imports = Vec::from_iter(imports.filter(|it| it.0.func().is_some()));
    let is_meant = |import: &Import, name: &str| {
        [import.name, &import.wasm.name, &import.path()].contains(&name)
    };
    let unknown = (config.frozen_imports.iter())
        .filter(|name| !imports.iter().any(|it| is_meant(it.0, name)))
        .map(|name| {
            let known = imports.iter().map(|it| it.0.name);
            ConfigError::unknown(&[FROZEN, name], "imported function", name, known)
        });
    let answered = imports.iter().map(|(import, builtin)| {
        let is_frozen = config.frozen_imports.iter().any(|it| is_meant(import, it));
        let is_built_in = (builtin.as_ref())
            .is_some_and(|it: &Builtin| !matches!(it.standing, Standing::Wanting(_)));
        let harmless = is_built_in.then(|| hosts::harmless(&all, import)).flatten();
        recipe::Import {
            title: import.title(),
            key: Some(import.name.to_owned()),
            answer: harmless.unwrap_or_else(|| match is_frozen {
                true => frozen(&all, import, is_built_in),
                false => Answer::Refusal,
            }),
        }
    });
    let recipe = Recipe {
        calls,
        imports: answered.collect(),
        memory: module.roles.memory.map_or(0, |it| it.0),
        steps: STEPS,
    };
    from::unless(unknown.collect(), Some(recipe))
}

fn no_procedure(name: &str) -> Vec<ConfigError> {
    let message = format!(
        "{} is not a function that takes and returns nothing",
        quoted(name)
    );
    let help = "export one that is, and have it trap if it fails";
    vec![ConfigError::new(&[KEY], message, help)]
}

/// What tells a module that has Emscripten's stack checks where its stack is.
fn stack_checks(module: &Declared) -> Vec<Call> {
    let call = |export: &str, arguments: &[&str]| {
        let own = |name: &&str| Some(module.names.export(name)?).filter(|it| it.func().is_some());
        let own = |name| Some(own(name)?.wasm.name.clone());
        Some(Call {
            export: own(&export)?,
            arguments: arguments.iter().map(own).collect::<Option<_>>()?,
        })
    };
    let bounds = ["emscripten_stack_get_base", "emscripten_stack_get_end"];
    let calls = [
        call("emscripten_stack_init", &[]),
        call("__set_stack_limits", &bounds),
    ];
    calls.into_iter().map_while(|it| it).collect()
}

fn frozen(module: &Declared, import: &Import, is_built_in: bool) -> Answer {
    match module.names.original(import) {
        Some(original) => Answer::Export(original.wasm.name.clone()),
        None if is_built_in => hosts::frozen(import.name),
        None => Answer::Constant(0),
    }
}

/// Its start function calls the constructors of the modules in it.
fn of_component(interface: &Interface, world: &World, named: Option<&str>) -> Checked<Recipe> {
    let mut calls = Vec::new();
    if let Some(name) = named {
        let exported = from::wit::exported(world);
        let is_meant =
            |it: &from::wit::Exported| it.1.name == name || it.0.path(&it.1.name) == name;
        let known = exported.clone().map(|it| it.1.name.as_str());
        let unknown = || {
            vec![ConfigError::unknown(
                &[KEY],
                "exported function",
                name,
                known,
            )]
        };
        let (_, function) = exported.clone().find(is_meant).ok_or_else(unknown)?;
        let signature = &function.signature;
        let is_procedure = signature.params.is_empty() && signature.result.is_none();
        let entry = function.body.as_ref().filter(|_| is_procedure);
        let entry = entry.ok_or_else(|| no_procedure(name))?;
        calls.push(Call::of(&entry.export));
    }
    let imports = interface.imports.iter();
    let imports = imports.filter(|it| matches!(it.ty, ExternType::Func(_)));
    let refused = imports.map(|it| recipe::Import {
        title: quoted(format!("{}#{}", it.module, it.name).trim_start_matches('#')),
        key: None,
        answer: Answer::Refusal,
    });
    Ok(Recipe {
        calls,
        imports: refused.collect(),
        memory: 0,
        steps: STEPS,
    })
}
