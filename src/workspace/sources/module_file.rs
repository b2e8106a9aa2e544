//! A module's file, and the facts about it that are remembered so that it need not be read.

use std::fs;
use std::io::ErrorKind;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::options::Options;
use crate::profile::Subject;
use crate::spelling::nearest;
use crate::wasm::component;
use crate::wasm::overrides::Override;
use crate::workspace::cache::{Cache, Digest};
use crate::workspace::diagnostic::{Diagnostic, IoContext, Result, shown};
use crate::workspace::files;
use crate::workspace::threads::Threads;
use crate::{profile, wasm};

const FROM_SOURCE: &str = "to build source code, declare it in `Cargo.toml` as \
    `NAME = { sources = [\"FILE.c\"], header = \"FILE.h\" }` or `NAME = { crate = \"PACKAGE\" }`";

/// A file that holds a valid module.
pub struct ModuleFile {
    pub path: Utf8PathBuf,
    /// How messages name it.
    pub label: String,
    /// How it is to be compiled; the defaults at first.
    pub options: Options,
    pub facts: Facts,
    digest: Digest,
    /// What is read, compiled and described is the module that these make.
    overrides: Vec<Override>,
    /// What validating it has found, if this process has had to.
    validated: Option<Arc<wasm::Facts>>,
    /// Whether that is the component which its WIT describes instead.
    is_wrapped: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Facts {
    /// Of the binary form, which a text file's comments and line endings do not change.
    pub binary: Digest,
    pub sha256: String,
    /// What a vendored crate's build script can check by itself.
    pub checksum: u64,
    pub len: u64,
    /// Whether it is a core module that wit-bindgen has described.
    pub carries_wit: bool,
    /// With every export, whatever the options keep.
    pub interface: wasm::Interface,
}

impl ModuleFile {
    pub fn open(cache: &Cache, threads: &Threads, path: &Utf8Path, label: String) -> Result<Self> {
        check_kind(path)?;
        let digest = cache.digest(path).doing("read", path)?;
        let mut validated = None;
        let facts = cache.memoize(&("facts", &digest), || {
            let file = read_unchanged(path, &digest)?;
            let binary = wasm::to_binary(&file).map_err(|error| match path.extension() {
                Some("c" | "cc" | "cpp" | "cxx" | "h" | "rs") => {
                    refusal(&label, &error).help(FROM_SOURCE)
                }
                _ => refusal(&label, &error),
            })?;
            let (interface, facts) =
                threads.run(|| Ok(describe(&binary).map_err(|it| refusal(&label, &it))?))?;
            validated = Some(facts);
            Ok(Facts {
                binary: Digest::of_bytes(&binary),
                sha256: profile::fingerprint(&file),
                checksum: checksum(&file),
                len: file.len() as u64,
                carries_wit: component::wit::is_described(&binary),
                interface,
            })
        })?;
        Ok(Self {
            path: path.to_owned(),
            label,
            options: Options::default(),
            facts,
            digest,
            overrides: Vec::new(),
            validated,
            is_wrapped: false,
        })
    }

    /// From now on the host stands in for these functions. The facts of the file itself stay.
    pub fn set_overrides(&mut self, overrides: Vec<Override>, cache: &Cache) -> Result<()> {
        self.overrides = overrides;
        let question = ("overridden", &self.facts.binary, &self.overrides);
        (self.facts.binary, self.facts.interface) = cache.memoize(&question, || {
            self.with_parsed(|it| {
                Ok((
                    Digest::of_bytes(it.bytes),
                    it.interface(&Options::default()),
                ))
            })
        })?;
        Ok(())
    }

    /// From now on it is the component that its own WIT describes.
    pub fn wrap(&mut self, cache: &Cache, threads: &Threads) -> Result<()> {
        if self.facts.interface.world.is_some() {
            return Ok(());
        } else if !self.facts.carries_wit {
            return Err(Diagnostic::new(format!("`{}` carries no WIT", self.label))
                .note("wit-bindgen puts it in a section named `component-type`, which stripping removes")
                .help("build it with wit-bindgen, or remove the key")
                .into());
        }
        (self.is_wrapped, self.validated) = (true, None);
        (self.facts.binary, self.facts.interface) =
            cache.memoize(&("wrapped", &self.facts.binary), || {
                self.with_own_binary(|binary| {
                    let interface =
                        || Ok(describe(binary).map_err(|it| refusal(&self.label, &it))?);
                    Ok((Digest::of_bytes(binary), threads.run(interface)?.0))
                })
            })?;
        Ok(())
    }

    /// A component's world as WIT, or why WIT cannot express it.
    pub fn wit(&self) -> Result<Option<std::result::Result<String, String>>> {
        let text = |_| self.with_own_binary(|binary| Ok(component::wit::text(binary)));
        self.facts.interface.world.as_ref().map(text).transpose()
    }

    /// What the compiled module will show, given the options.
    pub fn interface(&self, cache: &Cache) -> Result<wasm::Interface> {
        if self.options == Options::default() {
            return Ok(self.facts.interface.clone());
        }
        cache.memoize(&("interface", &self.facts.binary, &self.options), || {
            self.with_parsed(|module| Ok(module.interface(&self.options)))
        })
    }

    /// Reads and parses the module, for `work`.
    pub fn with_parsed<T>(&self, work: impl FnOnce(&wasm::Module) -> Result<T>) -> Result<T> {
        self.with_own_binary(|binary| {
            let done = component::with_module(binary, |own| {
                if let Some(facts) = &self.validated {
                    own.adopt_facts(facts.clone());
                }
                own.with_overrides(&self.overrides, work)
            })
            .flatten();
            done.map_err(|error| refusal(&self.label, &error))?
        })
    }

    /// The same, after running what `preinitialize` asks for.
    pub fn with_initial_state<T>(
        &self,
        work: impl FnOnce(&wasm::Module) -> Result<T>,
    ) -> Result<T> {
        self.with_parsed(|module| match &self.options.preinitialize {
            None => work(module),
            Some(recipe) => module.preinitialized(recipe, work).map_err(|failure| {
                let message = format!("cannot preinitialize `{}`: {failure}", self.label);
                Diagnostic::new(message).help(failure.help)
            })?,
        })
    }

    fn is_compiled_as_it_is(&self) -> bool {
        self.overrides.is_empty() && self.facts.interface.world.is_none()
    }

    pub fn with_binary<T>(&self, work: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        match self.is_compiled_as_it_is() {
            true => self.with_own_binary(work),
            false => self.with_parsed(|module| work(module.bytes)),
        }
    }

    /// For `work` on its profile.
    pub fn with_subject<T>(&self, work: impl FnOnce(&Subject) -> Result<T>) -> Result<T> {
        self.with_file_as_binary(|file| {
            if self.is_compiled_as_it_is() {
                return work(&Subject {
                    compiled: file,
                    file,
                    in_file: None,
                });
            }
            self.with_parsed(|module| {
                let unwrap =
                    (self.is_wrapped).then(|| component::wit::unwrapping(file, module.file));
                let in_file = |offset| {
                    let offset = module.offset_in_file(offset);
                    unwrap.as_ref().map_or(offset, |unwrap| unwrap(offset))
                };
                work(&Subject {
                    compiled: module.bytes,
                    file,
                    in_file: Some(&in_file),
                })
            })
        })
    }

    fn with_own_binary<T>(&self, work: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        self.with_file_as_binary(|binary| match self.is_wrapped {
            true => work(&component::wit::wrap(binary).map_err(|it| refusal(&self.label, &it))?),
            false => work(binary),
        })
    }

    fn with_file_as_binary<T>(&self, work: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let file = read_unchanged(&self.path, &self.digest)?;
        work(&wasm::to_binary(&file).map_err(|error| refusal(&self.label, &error))?)
    }
}

/// The interface of a module or a component, and what validating all of it has found.
fn describe(
    binary: &[u8],
) -> std::result::Result<(wasm::Interface, Arc<wasm::Facts>), wasm::Error> {
    let describe = |it: &wasm::Module| {
        let facts = it.shared_facts()?.clone();
        Ok((it.interface(&Options::default()), facts))
    };
    component::with_module(binary, describe).flatten()
}

/// FNV-1a without carriage returns, which Git may add to text. A vendored crate's build
/// script has its twin.
pub fn checksum(file: &[u8]) -> u64 {
    let bytes = file.iter().filter(|&&byte| byte != b'\r');
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

pub fn refusal(label: &str, error: &wasm::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot use `{label}`: {error}")).help(error.help())
}

fn read_unchanged(path: &Utf8Path, digest: &Digest) -> Result<Vec<u8>> {
    let bytes = fs::read(path).doing("read", path)?;
    if Digest::of_bytes(&bytes) != *digest {
        return Err(
            Diagnostic::new(format!("`{}` changed while it was being read", shown(path)))
                .help("run the command again once the file is complete")
                .into(),
        );
    }
    Ok(bytes)
}

fn check_kind(path: &Utf8Path) -> Result<()> {
    let name = shown(path);
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(missing(path).into()),
        other => other.doing("read", path)?,
    };
    let refusal = if !metadata.is_file() {
        Diagnostic::new(format!("`{name}` is not a file"))
            .help("name the .wasm or .wat file itself")
    } else if metadata.len() > wasm::limits::MODULE_BYTES as u64 {
        Diagnostic::new(format!(
            "`{name}` is larger than 1 GiB, the limit for a module"
        ))
        .help("strip its debug information, or load its data at run time")
    } else {
        return Ok(());
    };
    Err(refusal.into())
}

fn missing(path: &Utf8Path) -> Diagnostic {
    let siblings = files::children(files::parent(path));
    let siblings = siblings.iter().filter_map(|sibling| sibling.file_name());
    let help = match nearest(path.file_name().unwrap_or_default(), siblings) {
        Some(similar) => format!("a file with a similar name exists: `{similar}`"),
        None if shown(path).as_str().contains('\\') => "write `/` between folders".to_owned(),
        None => "correct the path, or build or download the module first".to_owned(),
    };
    Diagnostic::new(format!("the module `{}` does not exist", shown(path))).help(help)
}
