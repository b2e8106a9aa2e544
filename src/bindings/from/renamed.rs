//! An interface as it reads once its glue and then `rename` have given it names.

use std::collections::HashMap;

use super::config::{Checked, Config, ConfigError, Rename, unless};
use super::glue::emscripten::{Names, Provided, has_minified_imports};
use crate::abi::{ExternType, FuncType};
use crate::bindings::model::names::quoted;
use crate::wasm::{self, Interface, overrides};

pub struct Renamed<'a> {
    pub imports: Vec<Import<'a>>,
    pub exports: Vec<Export<'a>>,
    /// The old and the new name of each renamed export, even of one that `exports` dropped.
    pub new_names: Vec<(&'a str, &'a str)>,
}

pub struct Import<'a> {
    pub module: &'a str,
    pub name: &'a str,
    pub wasm: &'a wasm::Import,
    /// What Emscripten's glue has for it, unless `rename` has said otherwise.
    pub provided: Option<&'a Provided>,
}

#[derive(Clone, Copy)]
pub struct Export<'a> {
    pub name: &'a str,
    /// Its place in the interface, by which the runtime knows it.
    pub position: usize,
    pub wasm: &'a wasm::Export,
}

/// Whether an interface has all of its module's exports.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    Kept,
}

impl<'a> Import<'a> {
    pub fn func(&self) -> Option<&'a FuncType> {
        func(&self.wasm.ty)
    }

    fn rename(&mut self, name: &'a str) {
        (self.name, self.provided) = (name, None);
    }

    /// Its name, if it may come from `module`. A minifier leaves no module names either, so a
    /// renamed import goes by its name alone.
    pub fn name_in(&self, module: &str) -> Option<&'a str> {
        match self.is_renamed() {
            true => (self.name.strip_prefix(&format!("{module}."))).or(Some(self.name)),
            false => (self.module == module).then_some(self.name),
        }
    }

    pub fn is_renamed(&self) -> bool {
        self.name != self.wasm.name
    }

    /// Whether it stands for a function of the module's own.
    pub fn is_override(&self) -> bool {
        self.wasm.module == overrides::MODULE
    }

    pub fn path(&self) -> String {
        format!("{}.{}", self.wasm.module, self.wasm.name)
    }

    /// How docs and messages name it.
    pub fn title(&self) -> String {
        match self.is_renamed() {
            _ if self.is_override() => quoted(self.name),
            true => format!("{} ({})", quoted(self.name), quoted(&self.path())),
            false => quoted(&self.path()),
        }
    }
}

impl<'a> Export<'a> {
    pub fn func(&self) -> Option<&'a FuncType> {
        func(&self.wasm.ty)
    }

    pub fn is_renamed(&self) -> bool {
        self.name != self.wasm.name
    }

    /// How docs and messages name it.
    pub fn title(&self) -> String {
        match self.is_renamed() {
            true => format!("{} ({})", quoted(self.name), quoted(&self.wasm.name)),
            false => quoted(self.name),
        }
    }
}

fn func(ty: &ExternType) -> Option<&FuncType> {
    match ty {
        ExternType::Func(ty) => Some(ty),
        _ => None,
    }
}

impl<'a> Renamed<'a> {
    pub fn new(interface: &'a Interface, extent: Extent, config: &'a Config) -> Checked<Self> {
        let import = |wasm: &'a wasm::Import| Import {
            module: &wasm.module,
            name: &wasm.name,
            wasm,
            provided: None,
        };
        let export = |(position, wasm): (usize, &'a wasm::Export)| Export {
            name: &wasm.name,
            position,
            wasm,
        };
        let mut this = Self {
            imports: interface.imports.iter().map(import).collect(),
            exports: interface.exports.iter().enumerate().map(export).collect(),
            new_names: Vec::new(),
        };
        if let Some(glue) = config.emscripten_glue() {
            this.restore(&glue.names, has_minified_imports(interface));
        }
        this.name_overrides();
        let mut errors = Vec::new();
        for (key, rename) in &config.rename {
            match rename {
                Rename::To(name) if this.rename(key, name) => {}
                // The whole interface has been checked, so a key that misses names a dropped export.
                Rename::To(name) if extent == Extent::Kept => this.new_names.push((key, name)),
                Rename::To(_) => errors.push(this.unknown(&["rename", key], key)),
                Rename::Imports(names) => errors.extend(names.iter().filter_map(|(old, new)| {
                    let is_meant = |it: &Import| it.wasm.module == *key && it.wasm.name == *old;
                    let is_unknown = !this.change(is_meant, |it| it.rename(new));
                    is_unknown.then(|| this.unknown(&["rename", key, old], &format!("{key}.{old}")))
                })),
            }
        }
        errors.extend(this.clashes());
        unless(errors, this)
    }

    fn restore(&mut self, names: &'a Names, has_minified_imports: bool) {
        for (import, provided) in self.imports.iter_mut().zip(&names.imports) {
            import.provided = provided.as_ref();
            if has_minified_imports {
                import.module = "env";
            }
            if let Some(name) = provided.as_ref().and_then(|it| it.name.as_deref()) {
                import.name = name;
            }
        }
        for export in &mut self.exports {
            if let Some(name) = names.exports.get(export.name) {
                export.name = name;
            }
        }
    }

    /// What `overrides` has added goes by its plain name.
    fn name_overrides(&mut self) {
        let plain = |name: &'a str| name.strip_prefix(overrides::PREFIX);
        if self.change(
            |it| it.is_override(),
            |it| it.module = plain(it.module).unwrap_or(it.module),
        ) {
            for export in &mut self.exports {
                export.name = plain(export.name).unwrap_or(export.name);
            }
        }
    }

    /// The export that leads to the function which `import` overrides.
    pub fn original(&self, import: &Import) -> Option<Export<'a>> {
        let name = import
            .is_override()
            .then(|| overrides::original(&import.wasm.name))?;
        self.exports.iter().find(|it| it.wasm.name == name).copied()
    }

    fn rename(&mut self, key: &'a str, name: &'a str) -> bool {
        if let Some(export) = self.exports.iter_mut().find(|it| it.wasm.name == key) {
            export.name = name;
            self.new_names.push((key, name));
            return true;
        }
        let has_path = |it: &Import| key.starts_with(&it.wasm.module) && it.path() == key;
        self.change(has_path, |it| it.rename(name))
            || self.change(|it| it.wasm.module == key, |it| it.module = name)
    }

    /// Changes the imports that are meant, and says whether there were any.
    fn change(
        &mut self,
        is_meant: impl Fn(&Import) -> bool,
        how: impl Fn(&mut Import<'a>),
    ) -> bool {
        let meant = self.imports.iter_mut().filter(|import| is_meant(import));
        meant.map(how).count() > 0
    }

    fn unknown(&self, keys: &[&str], name: &str) -> ConfigError {
        if let Some(import) = self.imports.iter().find(|import| import.wasm.name == name) {
            let message = format!("{} is an import, not an export", quoted(name));
            let help = format!("write it with its module: {}", quoted(&import.path()));
            return ConfigError::new(keys, message, help);
        }
        let paths: Vec<String> = self.imports.iter().map(Import::path).collect();
        let exports = self.exports.iter().map(|export| &export.wasm.name);
        let known = exports.chain(&paths).map(String::as_str);
        ConfigError::unknown(keys, "export or import", name, known)
    }

    fn clashes(&self) -> Vec<ConfigError> {
        let mut owners = HashMap::new();
        let clash = |export: &'_ Export<'a>| {
            let own = &export.wasm.name;
            let other = owners.insert(export.name, own)?;
            let keys = ["rename", if export.is_renamed() { own } else { other }];
            let [first, second, name] = [other, own, export.name].map(quoted);
            let message = format!("the exports {first} and {second} would both be called {name}");
            let help = "give each a name of its own";
            Some(ConfigError::new(&keys, message, help))
        };
        self.exports.iter().filter_map(clash).collect()
    }

    pub fn export(&self, name: &str) -> Option<Export<'a>> {
        self.exports.iter().find(|it| it.name == name).copied()
    }

    /// The export that a declaration means by `name`, which may be the new name or the old one.
    pub fn declared_export(&self, keys: &[&str], name: &str) -> Result<Export<'a>, ConfigError> {
        let by_old_name = || self.exports.iter().find(|export| export.wasm.name == name);
        let known = self.exports.iter().map(|export| export.name);
        (self.export(name).or_else(|| by_old_name().copied()))
            .ok_or_else(|| ConfigError::unknown(keys, "export", name, known))
    }

    /// The index and type of every export, and then of every import.
    pub fn items(&self) -> impl Iterator<Item = (u32, &'a ExternType)> {
        let exports = self.exports.iter().map(|it| (it.wasm.index, &it.wasm.ty));
        exports.chain(self.imports.iter().map(|it| (it.wasm.index, &it.wasm.ty)))
    }
}
