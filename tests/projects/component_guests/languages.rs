//! Components from other toolchains, which must do what they do under Wasmtime.

use std::fs;
use std::path::PathBuf;

use libtest_mimic::Failed;

use crate::workspace::Workspace;

/// What `tests/projects/languages/build` has filled.
pub fn folder() -> Option<PathBuf> {
    std::env::var_os("LANGUAGES").map(PathBuf::from)
}

fn built(file: &str) -> Result<PathBuf, Failed> {
    Ok(folder().ok_or("set LANGUAGES")?.join(file))
}

pub fn python_and_javascript() -> Result<(), Failed> {
    let package = crate::package("languages")?;
    for file in ["python.wasm", "javascript.wasm"] {
        package.write(file, fs::read(built(file)?)?)?;
    }
    let expected = fs::read_to_string(built("words.txt")?)?;
    assert_eq!(expected.matches("nothing to describe").count(), 6);
    assert_eq!(package.run(&["run"])?, expected);
    Ok(())
}

pub fn rust_command() -> Result<(), Failed> {
    let scratch = Workspace::new("rust-command")?;
    scratch.write("command.wasm", fs::read(built("command.wasm")?)?)?;
    let line = "exec --dir .::/data --env GREETING=hello command.wasm -- one twö";
    let expected = fs::read_to_string(built("command.txt")?)?;
    assert!(expected.ends_with("true true\n"), "{expected}");
    assert_eq!(scratch.run(&Vec::from_iter(line.split(' ')))?, expected);
    Ok(())
}
