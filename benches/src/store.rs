//! Built files, kept under a hash of all that went into them, and the commands that build them.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// A path in the benchmark's own source folder.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A folder for built files.
pub fn folder(name: &str) -> Result<PathBuf> {
    let folder = source("target/bench").join(name);
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

pub fn digest(key: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The file `name` for this key. If there is none yet, `build` writes it to the path it is given.
pub fn cached(
    name: &str,
    key: impl Hash,
    build: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let path = folder("cache")?.join(format!("{}-{name}", digest(key)));
    if !path.exists() {
        eprintln!("    Building {name}");
        let partial = path.with_extension(format!("{}.partial", std::process::id()));
        build(&partial)?;
        fs::rename(&partial, &path)?;
    }
    Ok(path)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Leaves an identical file alone, so that Cargo does not rebuild.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(path).ok().as_deref() != Some(contents.as_ref()) {
        fs::create_dir_all(path.parent().context("a file needs a folder")?)?;
        fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// Runs a command and returns its standard output. Its messages appear only if it fails.
pub fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| {
        format!(
            "cannot run {}; docs/performance.md lists the tools that the benchmark needs",
            command.get_program().display()
        )
    })?;
    ensure!(
        output.status.success(),
        "{command:?} failed ({}):\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output.stdout)
}

/// Cargo, building into the `target` folder of the workspace at `folder`.
pub fn cargo(folder: &Path) -> Command {
    let mut command = Command::new("cargo");
    command
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", folder.join("target"));
    command
}
