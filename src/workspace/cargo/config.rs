//! Cargo's configuration, from its files, variables and `--config` flags.
//!
//! A setting is looked at only when it is asked for, and one of an unexpected type counts as
//! absent. Judging them is left to Cargo, which knows more forms than any release of ours can.

use std::{env, fs};

use camino::{Utf8Path, Utf8PathBuf};
use toml::{Table, Value};

use crate::workspace::diagnostic::{Diagnostic, IoContext, Place, Result};
use crate::workspace::files;

/// Each list has its weakest layer first. Variables rank between the two.
#[derive(Default)]
pub struct Config {
    folder: Utf8PathBuf,
    files: Vec<Layer>,
    flags: Vec<Layer>,
}

struct Layer {
    table: Table,
    /// What its paths are relative to.
    base: Utf8PathBuf,
}

impl Config {
    /// As Cargo would see it in `folder`, given these values of `--config`.
    pub fn load(folder: &Utf8Path, flags: &[String]) -> Result<Self> {
        let mut homes = Vec::from_iter(folder.ancestors().map(|above| above.join(".cargo")));
        homes.extend(cargo_home(folder).filter(|home| !homes.contains(home)));
        let mut config = Self {
            folder: folder.to_owned(),
            files: Vec::new(),
            flags: Vec::new(),
        };
        for home in homes.iter().rev() {
            let mut paths = ["config", "config.toml"]
                .into_iter()
                .map(|it| home.join(it));
            if let Some(path) = paths.find(|path| path.is_file()) {
                read_file(&path, &[], &mut config.files)?;
            }
        }
        for flag in flags {
            let path = folder.join(flag);
            if path.is_file() {
                read_file(&path, &[], &mut config.flags)?;
                continue;
            }
            let table = flag.parse().map_err(|_| {
                Diagnostic::new(format!("`--config {flag}` is neither a file nor a setting"))
                    .help("write a setting in TOML, such as `--config build.jobs=2`")
            })?;
            read_includes(&table, folder, &[], &mut config.flags)?;
            let base = folder.to_owned();
            config.flags.push(Layer { table, base });
        }
        Ok(config)
    }

    /// Every value of a setting, weakest first, each with the folder that it is relative to.
    pub fn values(&self, keys: &[&str]) -> Vec<(Value, &Utf8Path)> {
        let variable = env::var(variable(keys)).ok();
        let variable = variable.map(|text| (Value::String(text), &*self.folder));
        let [files, flags] = [&self.files, &self.flags]
            .map(|layers| layers.iter().filter_map(|layer| layer.get(keys)));
        files.chain(variable).chain(flags).collect()
    }

    /// A string, number or boolean, in the words that a variable would use for it.
    pub fn text(&self, keys: &[&str]) -> Option<String> {
        match self.values(keys).pop()?.0 {
            Value::String(text) => Some(text),
            Value::Integer(number) => Some(number.to_string()),
            Value::Boolean(flag) => Some(flag.to_string()),
            _ => None,
        }
    }

    pub fn is_true(&self, keys: &[&str]) -> bool {
        self.text(keys).is_some_and(|text| text == "true")
    }

    pub fn path(&self, keys: &[&str]) -> Option<Utf8PathBuf> {
        let (value, base) = self.values(keys).pop()?;
        Some(files::normalize(&base.join(value.as_str()?)))
    }

    /// A path, or a bare name that is looked for on the `PATH`.
    pub fn program(&self, keys: &[&str]) -> Option<Utf8PathBuf> {
        let name = Utf8PathBuf::from(self.text(keys)?);
        match name.components().count() {
            1 => Some(name),
            _ => self.path(keys),
        }
    }

    /// A list that every layer adds to, as an array or as words.
    pub fn words(&self, keys: &[&str]) -> Vec<String> {
        let words = |(value, _): (Value, _)| match value {
            Value::String(text) => text.split_whitespace().map(str::to_owned).collect(),
            other => strings(&other),
        };
        self.values(keys).into_iter().flat_map(words).collect()
    }

    /// A list that an array adds to, and that a single string or a variable replaces.
    pub fn one_or_many(&self, keys: &[&str]) -> Vec<String> {
        let add = |earlier, (value, _)| match value {
            Value::String(one) => vec![one],
            many => [earlier, strings(&many)].concat(),
        };
        self.values(keys).into_iter().fold(Vec::new(), add)
    }

    /// The folders that `patch` and `paths` put in place of packages from elsewhere.
    pub fn overriding_folders(&self) -> Vec<Utf8PathBuf> {
        let mut folders = Vec::new();
        for (patch, base) in self.values(&["patch"]) {
            let sources = patch.as_table().into_iter().flat_map(Table::values);
            let entries = sources.filter_map(Value::as_table).flat_map(Table::values);
            folders
                .extend(entries.filter_map(|entry| Some(base.join(entry.get("path")?.as_str()?))));
        }
        for (paths, base) in self.values(&["paths"]) {
            folders.extend(strings(&paths).iter().map(|path| base.join(path)));
        }
        folders
            .iter()
            .map(|folder| files::normalize(folder))
            .collect()
    }

    /// The keys of a table, in order and each once.
    pub fn keys(&self, table: &str) -> Vec<String> {
        let values = self.values(&[table]);
        let tables = values.iter().filter_map(|(value, _)| value.as_table());
        let mut keys = Vec::from_iter(tables.flat_map(Table::keys).cloned());
        keys.sort();
        keys.dedup();
        keys
    }
}

impl Layer {
    fn get(&self, keys: &[&str]) -> Option<(Value, &Utf8Path)> {
        let (first, rest) = keys.split_first()?;
        let top = self.table.get(*first)?;
        let value = rest.iter().try_fold(top, |value, key| value.get(key))?;
        Some((value.clone(), &self.base))
    }
}

/// The variable that stands for a setting.
pub fn variable(keys: &[&str]) -> String {
    format!("CARGO_{}", keys.join("_").to_uppercase().replace('-', "_"))
}

fn strings(array: &Value) -> Vec<String> {
    let items = array.as_array().into_iter().flatten();
    items.filter_map(Value::as_str).map(str::to_owned).collect()
}

pub fn cargo_home(folder: &Utf8Path) -> Option<Utf8PathBuf> {
    match env::var("CARGO_HOME") {
        Ok(home) if !home.is_empty() => Some(folder.join(home)),
        _ => env::home_dir()?.join(".cargo").try_into().ok(),
    }
}

/// Adds the files that `path` includes and then its own settings, which override theirs.
fn read_file(path: &Utf8Path, includers: &[&Utf8Path], layers: &mut Vec<Layer>) -> Result<()> {
    let real = path.canonicalize_utf8().doing("read", path)?;
    if includers.contains(&&*real) {
        return Ok(());
    }
    let text = fs::read_to_string(path).doing("read", path)?;
    let table: Table = text.parse().map_err(|error: toml::de::Error| {
        let place = Place {
            path: path.to_owned(),
            text: text.as_str().into(),
            span: error.span().unwrap_or_default(),
        };
        Diagnostic::new(error.message().trim_end())
            .at(place)
            .help("Cargo's configuration must be valid TOML")
    })?;
    let includers = [includers, &[&real]].concat();
    read_includes(&table, files::parent(path), &includers, layers)?;
    let base = files::parent(files::parent(path)).to_owned();
    layers.push(Layer { table, base });
    Ok(())
}

fn read_includes(
    table: &Table,
    folder: &Utf8Path,
    includers: &[&Utf8Path],
    layers: &mut Vec<Layer>,
) -> Result<()> {
    let entries = table
        .get("include")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let paths = entries.filter_map(|entry| entry.get("path").unwrap_or(entry).as_str());
    let paths = paths.map(|path| files::normalize(&folder.join(path)));
    paths
        .filter(|path| path.is_file())
        .try_for_each(|path| read_file(&path, includers, layers))
}
