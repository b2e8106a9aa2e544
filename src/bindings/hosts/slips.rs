//! Warns of a new name that just misses one that means something to the binding. The module would
//! build all the same, and then lack a built-in or never run its constructors.

use super::{HOSTS, Hosting, wasi};
use crate::bindings::from::{ConfigError, Declared, Import};
use crate::bindings::model::Standing;
use crate::bindings::model::names::quoted;
use crate::spelling;

const INITIALIZERS: [&str; 2] = ["__wasm_call_ctors", "__wasm_apply_data_relocs"];

/// A shorter name is one letter off too many real ones, as `malloc` is off `calloc`.
const SHORTEST_EXPORT: usize = 8;

pub fn misspelled_renames(module: &Declared, hosting: &Hosting) -> Vec<ConfigError> {
    let mut warnings = Vec::new();
    for (import, builtin) in module.names.imports.iter().zip(&hosting.builtins) {
        if import.provided.is_some() {
            continue;
        }
        let builtin = builtin
            .as_ref()
            .filter(|it| !matches!(it.standing, Standing::Wanting(_)));
        if builtin.is_none() && import.is_renamed() {
            warnings.extend(of_import(import, module));
        } else if builtin.is_none()
            && module.config.rename.contains_key(&import.wasm.module)
            && import.module != import.wasm.module
        {
            let keys = ["rename", &import.wasm.module];
            let warning = slip(&keys, import.module, [wasi::MODULE], "a built-in module");
            warnings.extend(warning.filter(|warning| !warnings.contains(warning)));
        }
    }
    let absent = INITIALIZERS.into_iter();
    let absent = absent.filter(|name| module.names.export(name).is_none());
    let missed = absent.chain(hosting.missed.iter().copied());
    let missed = missed.filter(|name| name.len() >= SHORTEST_EXPORT);
    let what = "an export that the binding calls";
    for (old, new) in &module.names.new_names {
        warnings.extend(slip(&["rename", old], new, missed.clone(), what));
    }
    warnings
}

fn of_import(import: &Import, module: &Declared) -> Option<ConfigError> {
    let (name, ty) = (import.name.rsplit('.').next()?, import.func()?);
    let path = import.path();
    let keys = match module.config.rename.contains_key(&path) {
        true => vec!["rename", &path],
        false => vec!["rename", &import.wasm.module, &import.wasm.name],
    };
    let known = Vec::from_iter(HOSTS.iter().flat_map(|host| host.names(ty)));
    let fitting = known.iter().filter(|it| it.1).map(|it| it.0.as_str());
    // Other toolchains have an `abort` or an `exit` of their own.
    let is_known = name.contains('_') && known.iter().any(|it| it.0 == name);
    if is_known && !fitting.clone().any(|known| known == name) {
        let message = format!("the built-in `{name}` does not have this import's type, `fn{ty}`");
        let help =
            "check that this is the import that you mean; as it is, the host must implement it";
        return Some(ConfigError::new(&keys, message, help));
    }
    slip(&keys, name, fitting, "a built-in import")
}

fn slip<'a>(
    keys: &[&str],
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
    what: &str,
) -> Option<ConfigError> {
    let meant = spelling::nearest_within(1, name, known).filter(|meant| *meant != name)?;
    let message = format!("{} is one letter off {what}", quoted(name));
    let help = format!("did you mean `{meant}`?");
    Some(ConfigError::new(keys, message, help))
}
