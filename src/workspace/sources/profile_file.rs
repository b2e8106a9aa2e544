//! The profile that is saved beside a module.

use std::fs;
use std::io::ErrorKind;

use camino::{Utf8Path, Utf8PathBuf};

use super::module_file::ModuleFile;
use crate::profile::{self, Profile, Subject};
use crate::workspace::cache::{Cache, Digest};
use crate::workspace::diagnostic::{Diagnostic, INSTALL, IoContext, Result, shown};
use crate::workspace::files;

pub fn beside(module: &Utf8Path) -> Utf8PathBuf {
    format!("{module}.profile").into()
}

/// Puts the profile at `path`, if there is one, among the module's options. No result depends on
/// a profile, so one that cannot be used gives only a warning.
pub fn load(path: &Utf8Path, module: &mut ModuleFile, cache: &Cache) -> Result<Option<Diagnostic>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.doing("read", path)?,
    };
    let mut help = "run `cargo wasm-native profile` again, or delete the file".to_owned();
    let why = match Profile::from_json(&String::from_utf8_lossy(&bytes)) {
        Ok(profile) => {
            let facts = &module.facts;
            let question = (
                "profile",
                &facts.sha256,
                &facts.binary,
                Digest::of_bytes(&bytes),
            );
            let fit = || module.with_subject(|subject| Ok(profile.as_compiled(subject)));
            module.options.profile = cache.memoize(&question, fit)?;
            if module.options.profile.is_some() {
                return Ok(None);
            }
            "it was made from other bytes of the module".to_owned()
        }
        Err(error) => {
            if let profile::Error::Version(_) = error {
                help = format!("for a later release, {INSTALL}");
            }
            error.to_string()
        }
    };
    let warning = Diagnostic::new(format!("ignoring `{}`: {why}", shown(path)));
    Ok(Some(warning.help(help)))
}

/// Refuses a file of the user's. A profile may be replaced even if it is cut short, or a merge has
/// mangled it.
pub fn check_replaceable(path: &Utf8Path) -> Result<()> {
    const START: &str = r#"{"version":"#;
    let is_profile = |text: &str| {
        text.contains("\"sha256\"") || text.starts_with(START) || START.starts_with(text)
    };
    match fs::read(path) {
        Ok(bytes) if !is_profile(&String::from_utf8_lossy(&bytes)) => Err(Diagnostic::new(
            format!("`{}` is in the way of a profile", shown(path)),
        )
        .help("move or delete it")
        .into()),
        _ => Ok(()),
    }
}

/// Saves what instrumented programs have counted in `counts`. False if none ran the module.
pub fn save(path: &Utf8Path, module: &ModuleFile, counts: &Utf8Path) -> Result<bool> {
    let collect =
        |subject: &Subject| Profile::collect(counts.as_std_path(), subject).doing("read", counts);
    let Some(profile) = module.with_subject(collect)? else {
        return Ok(false);
    };
    files::write_atomically(path, profile.to_json().as_bytes()).doing("write", path)?;
    Ok(true)
}
