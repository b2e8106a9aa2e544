//! The entries of `[workspace.metadata.wasm-native.dependencies]` and of its package-level twin.

use std::collections::BTreeSet;
use std::str::FromStr;

use camino::Utf8PathBuf;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::Manifest;
use super::members::Workspace;
use super::names;
use super::recipe::{self, Macros, Paths, Recipe};
use super::source::{Remote, Source};
use crate::bindings;
use crate::compiler::driver;
use crate::options::Options;
use crate::spelling::nearest;
use crate::target::{Arch, Cpu, Target};
use crate::workspace::diagnostic::{Diagnostic, Error, INSTALL, Mistakes, Place, Result};

/// Our key under `metadata`.
pub const TOOL: &str = "wasm-native";

/// Every key, with a value that shows its type.
const KEYS: &[(&str, &str)] = &[
    ("path", r#""wasm/NAME.wasm""#),
    ("package", r#""NAME""#),
    ("npm", r#""NAME@1.2.3""#),
    ("url", r#""https://example.org/NAME.wasm""#),
    ("sha256", r#""HASH""#),
    ("sources", r#"["c/*.c"]"#),
    ("header", r#""c/NAME.h""#),
    ("include", r#"["c/include"]"#),
    ("define", r#"["NAME", "NAME=VALUE"]"#),
    ("cflags", r#"["-O3"]"#),
    ("crate", r#""NAME""#),
    ("features", r#"["NAME"]"#),
    ("default-features", "false"),
    ("closures", "true"),
    ("debug", "true"),
    ("glue", r#""wasm/NAME.js""#),
    ("wit", "true"),
    ("license", r#""MIT""#),
    ("exact", "true"),
    ("disable", r#"["NAME"]"#),
    ("bounds", r#""explicit""#),
    ("interruptible", "true"),
    ("async", "true"),
    ("fuel", "true"),
    ("mask-addresses", "true"),
    ("fast-math", "true"),
    ("exports", r#"["NAME"]"#),
    ("overrides", r#"["NAME"]"#),
    ("cpu", r#"["NAME"]"#),
    ("baseline", r#""full""#),
    ("rename", r#"{ OLD = "NEW" }"#),
    ("missing-imports", r#""trap""#),
    ("allocator", r#"{ alloc = "malloc", free = "free" }"#),
    ("signatures", r#"{ NAME = "fn(text: &str) -> u32" }"#),
    ("emscripten", r#""3.1.50""#),
    ("builtins", "2"),
    ("preinitialize", "true"),
    ("frozen-imports", r#"["clock_time_get"]"#),
];

/// Each says where the module is, so a declaration has at most one.
const SOURCE_KEYS: [&str; 3] = ["package", "npm", "url"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Workspace,
    Package,
}

impl Level {
    pub const ALL: [Self; 2] = [Self::Workspace, Self::Package];

    /// The path of keys to `rest` in our table.
    pub fn keys<'a>(self, rest: &[&'a str]) -> Vec<&'a str> {
        let top = match self {
            Self::Workspace => "workspace",
            Self::Package => "package",
        };
        [&[top, "metadata", TOOL], rest].concat()
    }
}

#[derive(Clone)]
pub struct Declaration {
    pub name: String,
    pub manifest: Manifest,
    pub level: Level,
    pub source: Source,
    /// Relative to `source`. Only a download or a recipe can do without.
    pub path: Option<Utf8PathBuf>,
    /// Relative to the same.
    pub glue: Option<Utf8PathBuf>,
    pub recipe: Recipe,
    /// Whether a core module gets the API of the WIT that it carries.
    pub wit: bool,
    pub sha256: Option<String>,
    pub license: Option<String>,
    /// The functions that the host stands in for, as they are written.
    pub overrides: Vec<String>,
    pub options: Options,
    /// The variants asked for, of any architecture.
    pub cpus: Vec<Cpu>,
    pub config: bindings::Config,
    text: String,
}

/// The declarations of a workspace that `counts` accepts by their manifest and name, in order of name.
pub fn read_all(
    workspace: &Workspace,
    counts: impl Fn(&Manifest, &str) -> bool,
) -> Result<Vec<Declaration>> {
    let mut mistakes = Mistakes::default();
    let mut declarations = Vec::new();
    for manifest in workspace.manifests() {
        for level in Level::ALL {
            let found = read(
                manifest,
                level,
                |name| counts(manifest, name),
                &mut mistakes,
            );
            declarations.extend(mistakes.keep(found).into_iter().flatten());
        }
    }
    names::check_distinct(&declarations, &mut mistakes);
    declarations.sort_by(|a, b| a.name.cmp(&b.name));
    mistakes.or(declarations)
}

/// The sound declarations of one table. The faults of the others go to `mistakes`.
fn read(
    manifest: &Manifest,
    level: Level,
    counts: impl Fn(&str) -> bool,
    mistakes: &mut Mistakes,
) -> Result<Vec<Declaration>> {
    let keys = level.keys(&["dependencies"]);
    if manifest.get(&keys).is_none() {
        return Ok(Vec::new());
    }
    // This parser's values keep their spans through serde.
    let document = DeTable::parse(manifest.text()).map_err(|error| located(manifest, &error))?;
    let table = keys.iter().try_fold(document.get_ref(), |table, key| {
        table.get(*key)?.get_ref().as_table()
    });
    let table = table.ok_or_else(|| {
        Diagnostic::new("`dependencies` must be a table")
            .at(manifest.value_place(&keys))
            .help("write a line `NAME = \"path/to/module.wasm\"` for each module")
    })?;

    let entries = table.iter().filter(|(name, _)| counts(name.get_ref()));
    let declarations = entries.filter_map(|(name, value)| {
        mistakes.keep(Declaration::parse(manifest, level, name.get_ref(), value))
    });
    Ok(declarations.collect())
}

fn located(manifest: &Manifest, error: &toml::de::Error) -> Diagnostic {
    Diagnostic::new(error.message()).at(manifest.place(error.span().unwrap_or_default()))
}

fn canonical(value: &Spanned<DeValue>) -> String {
    // What JSON cannot hold is no key's value either, and is refused.
    let mut json =
        serde_json::Value::deserialize(value.clone().into_deserializer()).unwrap_or_default();
    json.sort_all_objects();
    // Git may change the line ends in a string of several lines.
    json.to_string().replace("\\r\\n", "\\n")
}

fn example(key: &str) -> Option<&'static str> {
    Some(KEYS.iter().find(|(known, _)| *known == key)?.1)
}

/// Reads those of a declaration's entries that shape its crate.
fn config<'a>(
    entries: impl IntoIterator<Item = (Spanned<DeString<'a>>, Spanned<DeValue<'a>>)>,
) -> std::result::Result<bindings::Config, toml::de::Error> {
    let entries = entries.into_iter();
    let table: DeTable = entries
        .filter(|(key, _)| bindings::Config::KEYS.contains(&&**key.get_ref()))
        .collect();
    bindings::Config::deserialize(Spanned::new(0..0, table).into_deserializer())
}

impl Declaration {
    /// All its keys and values, the same however they are laid out. Vendored crates store its
    /// digest, so it may never be spelled otherwise: JSON without spaces, with its keys in order.
    pub fn text(&self) -> &str {
        &self.text
    }

    fn parse(
        manifest: &Manifest,
        level: Level,
        name: &str,
        value: &Spanned<DeValue>,
    ) -> Result<Self> {
        let mut this = Self {
            name: name.to_owned(),
            manifest: manifest.clone(),
            level,
            source: Source::Manifest,
            path: None,
            glue: None,
            recipe: Recipe::default(),
            wit: false,
            sha256: None,
            license: None,
            overrides: Vec::new(),
            options: Options::default(),
            cpus: Vec::new(),
            config: bindings::Config::default(),
            text: canonical(value),
        };
        let mut mistakes = Mistakes::default();
        mistakes.keep(names::check(name).map_err(|error| error.or_at(&this.place(&[]))));
        let no_path = Diagnostic::new(format!("`{name}` does not say where its module is"))
            .at(this.place(&[]))
            .help(format!(
                "write `{name} = \"{name}.wasm\"` or `{name} = {{ path = \"{name}.wasm\" }}`"
            ));

        match value.get_ref() {
            DeValue::String(_) => _ = mistakes.keep(this.set("path", value)),
            DeValue::Table(table) => {
                let mut has_unknown_key = false;
                for (key, value) in table {
                    let word: &str = key.get_ref();
                    if example(word).is_some() {
                        mistakes.keep(this.set(word, value));
                        continue;
                    }
                    has_unknown_key = true;
                    let known = KEYS.iter().map(|(key, _)| *key);
                    let message = format!("unknown key `{word}` in the declaration of `{name}`");
                    let mut unknown = Diagnostic::new(message).at(manifest.place(key.span()));
                    if nearest(word, known.clone()).is_none() {
                        unknown =
                            unknown.note(format!("if a later release has added it, {INSTALL}"));
                    }
                    mistakes.push(unknown.suggest(word, known));
                }
                let has = |key: &str| table.contains_key(key);
                let places = ["path", "npm", "url", "sources", "crate"];
                if !places.into_iter().any(has) && !has_unknown_key {
                    mistakes.push(no_path);
                }
                mistakes.keep(this.check_recipe(has).and_then(|()| this.check_source(has)));
                // Its mistakes have been found key by key.
                this.config = config(table.clone()).unwrap_or_default();
            }
            _ => mistakes.push(no_path),
        }
        mistakes.or(this)
    }

    fn check_recipe(&self, has: impl Fn(&str) -> bool) -> Result<()> {
        let (name, mut mistakes) = (&self.name, Mistakes::default());
        for (key, rivals) in recipe::RIVALS.into_iter().filter(|it| has(it.0)) {
            for rival in rivals.iter().filter(|it| has(it)) {
                let both = Diagnostic::new(format!("`{name}` has both `{key}` and `{rival}`"));
                let help = format!("`{key}` builds the module here; keep one of them");
                mistakes.push(both.at(self.place(&[rival])).help(help));
            }
        }
        for (key, owners) in recipe::SETTINGS.into_iter().filter(|it| has(it.0)) {
            if !owners.iter().any(|it| has(it)) {
                let message = format!("`{key}` has no effect without `{}`", owners.join("` or `"));
                let unused = Diagnostic::new(message).at(self.place(&[key]));
                mistakes.push(unused.help("remove the key"));
            }
        }
        mistakes.or(())
    }

    fn check_source(&self, has: impl Fn(&str) -> bool) -> Result<()> {
        let name = &self.name;
        let mut sources = SOURCE_KEYS.into_iter().filter(|key| has(key));
        let mistake = match (sources.next(), sources.next()) {
            (Some(first), Some(second)) => {
                Diagnostic::new(format!("`{name}` has both `{first}` and `{second}`"))
                    .at(self.place(&[second]))
                    .help("a module comes from one place; keep one of them")
            }
            (Some("url"), None) if !has("sha256") => Diagnostic::new(format!(
                "`{name}` has a `url` but no `sha256`"
            ))
            .at(self.place(&["url"]))
            .help(
                "add the file's hash, or declare it with `cargo wasm-native add URL`, which does",
            ),
            _ => return Ok(()),
        };
        Err(mistake.into())
    }

    /// The key that leads to the module's file.
    pub fn module_key(&self) -> &'static str {
        match (&self.source, &self.path) {
            (Source::Remote(remote), None) => remote.entry().0,
            _ if self.recipe.package.is_some() => "crate",
            _ if self.recipe.makes_module() => "sources",
            _ => "path",
        }
    }

    fn set(&mut self, key: &str, value: &Spanned<DeValue>) -> Result<()> {
        let manifest = self.manifest.clone();
        let field = Field {
            manifest: &manifest,
            key,
            value,
        };
        field.check_type()?;
        match key {
            "path" | "glue" => {
                let is_path = |path: &str| !path.is_empty() && !path.contains(char::is_control);
                let help = "give the file's path, with `/` between folders";
                let path = field.text(is_path, "this is not a path", help)?.into();
                match key {
                    "glue" => self.glue = Some(path),
                    _ => self.path = Some(path),
                }
            }
            "package" => {
                let is_name = |name: &str| !name.is_empty();
                let help = "give a dependency's name, or `NAME@VERSION`";
                self.source =
                    Source::Package(field.text(is_name, "this is not a package", help)?);
            }
            "sources" => self.recipe.sources = field.paths()?,
            "header" => self.recipe.headers = field.paths()?,
            "include" => self.recipe.include = field.parse::<Paths>()?.into(),
            "define" => self.recipe.define = field.parse::<Macros>()?.into(),
            "cflags" => self.recipe.cflags = field.parse()?,
            "crate" => {
                let help = "give the name of a member or a dependency, or its folder as `./FOLDER`";
                let package = field.text(|it| !it.is_empty(), "this is not a package", help)?;
                self.recipe.package = Some(package);
            }
            "features" => self.recipe.features = field.parse()?,
            "default-features" => self.recipe.default_features = Some(field.parse()?),
            "closures" => self.options.closures = field.parse()?,
            "debug" => self.options.debug = field.parse()?,
            "npm" => self.source = Source::Remote(Remote::Npm(field.convert()?)),
            "url" => self.source = Source::Remote(Remote::Url(field.convert()?)),
            "sha256" => {
                let is_hash =
                    |hash: &str| hash.len() == 64 && hash.bytes().all(|b| b.is_ascii_hexdigit());
                let help = "give all 64 hexadecimal digits, as `sha256sum` prints them";
                let hash = field.text(is_hash, "this is not a SHA-256 hash", help)?;
                self.sha256 = Some(hash.to_ascii_lowercase());
            }
            "license" => self.license = Some(field.parse()?),
            "exact" => self.options.exact = field.parse()?,
            "bounds" => self.options.bounds = field.parse()?,
            "baseline" => self.options.baseline = field.parse()?,
            "interruptible" => self.options.interruptible = field.parse()?,
            "async" => self.options.is_async = field.parse()?,
            "fuel" => self.options.fuel = field.parse()?,
            "fast-math" => self.options.fast_math = field.parse()?,
            "mask-addresses" => self.options.mask_addresses = field.parse()?,
            "exports" => self.options.exports = Some(field.parse()?),
            "wit" => self.wit = field.parse()?,
            "overrides" => self.overrides = field.parse()?,
            "disable" => {
                self.options.disable =
                    field.choices("pass", &Vec::from_iter(driver::pass_names()))?
            }
            "cpu" => {
                let all = [Arch::X86_64, Arch::Aarch64].map(Cpu::all).concat();
                let chosen =
                    field.choices("CPU", &Vec::from_iter(all.iter().map(|cpu| cpu.name())))?;
                self.cpus = all
                    .into_iter()
                    .filter(|cpu| chosen.contains(cpu.name()))
                    .collect();
            }
            _ => {
                let entry = (Spanned::new(value.span(), key.into()), value.clone());
                config([entry]).map_err(|error| field.with_example(located(&manifest, &error)))?;
            }
        }
        Ok(())
    }

    /// The path of keys to `rest` in this declaration.
    pub fn keys<'a>(&'a self, rest: &[&'a str]) -> Vec<&'a str> {
        self.level
            .keys(&[&["dependencies", &self.name], rest].concat())
    }

    /// Where the key `rest` stands, or as much of it as is written.
    pub fn place(&self, rest: &[&str]) -> Place {
        self.manifest.key_place(&self.keys(rest))
    }

    pub fn has(&self, key: &str) -> bool {
        self.manifest.get(&self.keys(&[key])).is_some()
    }

    /// Where the array at `keys` has this text.
    fn element(&self, keys: &[&str], text: &str) -> Option<Place> {
        let mut elements = self.manifest.get(&self.keys(keys))?.as_array()?.iter();
        let span = elements.find(|it| it.as_str() == Some(text))?.span()?;
        Some(self.manifest.place(span))
    }

    pub fn element_place(&self, key: &str, text: &str) -> Place {
        (self.element(&[key], text)).unwrap_or_else(|| self.value_place(key))
    }

    pub fn value_place(&self, key: &str) -> Place {
        let keys = self.keys(&[key]);
        match self.manifest.get(&keys) {
            Some(_) => self.manifest.value_place(&keys),
            None => self.manifest.value_place(&self.keys(&[])),
        }
    }

    /// Points the binding generator's complaints at the keys or array elements that they name.
    pub fn locate(&self, errors: Vec<bindings::ConfigError>) -> Error {
        let located = errors.into_iter().map(|error| {
            let keys = Vec::from_iter(error.keys.iter().map(String::as_str));
            let element = (keys.split_last()).and_then(|(last, array)| self.element(array, last));
            let place = element.unwrap_or_else(|| self.place(&keys));
            Diagnostic::new(error.message).at(place).help(error.help)
        });
        Error(located.collect())
    }

    /// The variants to build for `target`, best first: `defaults`, unless `cpu` names any for its
    /// architecture.
    pub fn cpus(&self, target: &Target, defaults: &[Cpu]) -> Vec<Cpu> {
        let mut chosen = self.cpus.clone();
        chosen.retain(|cpu| cpu.arch() == target.arch());
        if chosen.is_empty() {
            defaults.to_vec()
        } else {
            chosen
        }
    }
}

/// One key of a declaration, with its value.
struct Field<'a> {
    manifest: &'a Manifest,
    key: &'a str,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Field<'a> {
    fn example(&self) -> &'static str {
        example(self.key).expect("a known key")
    }

    fn with_example(&self, mistake: Diagnostic) -> Diagnostic {
        mistake.help(format!("write it like `{} = {}`", self.key, self.example()))
    }

    /// Serde would also take an array for a table, and a table for a choice of strings.
    fn check_type(&self) -> Result<()> {
        let example = DeValue::parse(self.example()).expect("the examples are TOML");
        let [wanted, found] = [example.get_ref(), self.value.get_ref()].map(DeValue::type_str);
        let has_two_forms = matches!(self.key, "sources" | "header" | "include" | "define");
        if wanted == found || has_two_forms || (self.key, found) == ("preinitialize", "string") {
            return Ok(());
        }
        let article = if wanted == "array" { "an" } else { "a" };
        let or_name = if self.key == "preinitialize" {
            " or an export's name"
        } else {
            ""
        };
        let mistake = Diagnostic::new(format!(
            "`{}` must be {article} {wanted}{or_name}",
            self.key
        ));
        Err(self
            .with_example(mistake.at(self.manifest.place(self.value.span())))
            .into())
    }

    fn parse<T: Deserialize<'a>>(&self) -> Result<T> {
        let parsed = T::deserialize(self.value.clone().into_deserializer());
        Ok(parsed.map_err(|error| {
            let place = (self.manifest).place(error.span().unwrap_or(self.value.span()));
            self.with_example(Diagnostic::new(error.message()).at(place))
        })?)
    }

    /// At least one.
    fn paths(&self) -> Result<Vec<String>> {
        let paths = Vec::from(self.parse::<Paths>()?);
        if paths.is_empty() {
            let none = Diagnostic::new(format!("`{}` names no file", self.key));
            return Err(
                (self.with_example(none.at(self.manifest.place(self.value.span())))).into(),
            );
        }
        Ok(paths)
    }

    fn convert<T: FromStr<Err = Error>>(&self) -> Result<T> {
        let converted = self.parse::<String>()?.parse::<T>();
        converted.map_err(|error| error.or_at(&self.manifest.place(self.value.span())))
    }

    fn text(&self, is_valid: impl Fn(&str) -> bool, message: &str, help: &str) -> Result<String> {
        let text = self.value.get_ref().as_str().filter(|text| is_valid(text));
        let invalid = || {
            Diagnostic::new(message)
                .at(self.manifest.place(self.value.span()))
                .help(help)
        };
        Ok(text.ok_or_else(invalid)?.to_owned())
    }

    /// An array whose elements are all among `known`.
    fn choices(&self, noun: &str, known: &[&str]) -> Result<BTreeSet<String>> {
        let chosen: Vec<Spanned<String>> = self.parse()?;
        let mut mistakes = Mistakes::default();
        for choice in chosen
            .iter()
            .filter(|choice| !known.contains(&choice.get_ref().as_str()))
        {
            mistakes.push(
                Diagnostic::new(format!("there is no {noun} named `{}`", choice.get_ref()))
                    .at(self.manifest.place(choice.span()))
                    .suggest(choice.get_ref(), known.iter().copied()),
            );
        }
        mistakes.or(chosen.into_iter().map(Spanned::into_inner).collect())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_declarations_text_ignores_its_layout() {
        let text = |toml| super::canonical(&super::DeValue::parse(toml).unwrap());
        let expected = r#"{"async":true,"define":{"N":16},"sources":["b","a\n"]}"#;
        for toml in [
            r#"{async=true,define={N=16},sources=["b","a\n"]}"#,
            "{ sources = [\r\n'b', # first\r\n'''a\r\n'''], define.N = 0x10, async = true }",
        ] {
            assert_eq!(text(toml), expected);
        }
    }

    #[test]
    fn every_key_of_the_bindings_is_known() {
        for key in crate::bindings::Config::KEYS {
            assert!(super::example(key).is_some(), "{key}");
        }
    }
}
