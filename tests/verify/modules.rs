//! The modules to compile, and how.

use std::env;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use cargo_wasm_native::compiler::driver::{self, Request};
use cargo_wasm_native::options::{Bounds, Options};
use cargo_wasm_native::target::{Cpu, Target};
use cargo_wasm_native::wasm::{self, Module};
use wast::{Wast, WastDirective, lexer::Lexer, parser};

use crate::{folded_try, native};

/// Each valid module with its name, from the files and folders in `VERIFY` or else in `own`.
pub fn find(own: &str) -> Result<Vec<(String, Vec<u8>)>> {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join(own);
    let mut modules = Vec::new();
    for root in env::split_paths(&env::var_os("VERIFY").unwrap_or(own.into())) {
        for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
            let path = entry?.into_path();
            let name = path.display().to_string();
            match path.extension().and_then(|it| it.to_str()) {
                Some("wast") => modules.extend(in_script(&path).context(name)?),
                Some("wasm" | "wat") => {
                    let file = std::fs::read(&path)?;
                    modules.extend(wasm::to_binary(&file).map(|it| (name, it.to_vec())));
                }
                _ => {}
            }
        }
    }
    modules.retain(|(_, bytes)| Module::parse(bytes).is_ok_and(|it| it.validate_bodies().is_ok()));
    ensure!(!modules.is_empty(), "VERIFY names no module");
    Ok(modules)
}

fn in_script(path: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    fn lexer(text: &str) -> Lexer<'_> {
        let mut lexer = Lexer::new(text);
        lexer.allow_confusing_unicode(true);
        lexer
    }
    let text = folded_try::unfold(&lexer(&std::fs::read_to_string(path)?))?;
    let buffer = parser::ParseBuffer::new_with_lexer(lexer(&text))?;
    let directives = parser::parse::<Wast<'_>>(&buffer)?.directives.into_iter();
    let modules = directives.filter_map(|directive| match directive {
        WastDirective::Module(mut it) | WastDirective::ModuleDefinition(mut it) => {
            let line = it.span().linecol_in(&text).0 + 1;
            Some((format!("{}:{line}", path.display()), it.encode().ok()?))
        }
        _ => None,
    });
    Ok(modules.collect())
}

/// Those in `VERIFY_OPTIONS` or else in `own`, with spaces between.
pub fn configurations(own: &str) -> Vec<String> {
    let all = env::var("VERIFY_OPTIONS").unwrap_or(own.to_owned());
    all.split_whitespace().map(String::from).collect()
}

/// Shows `visit` each function as it is first compiled under a configuration: words with commas.
pub fn examine(bytes: &[u8], configuration: &str, visit: driver::Examiner<'_>) -> Result<()> {
    Ok(with_request(bytes, configuration, |it| {
        driver::examine(it, visit)
    })??)
}

pub fn with_request<T>(
    bytes: &[u8],
    configuration: &str,
    job: impl FnOnce(&Request<'_>) -> T,
) -> Result<T> {
    let (mut options, mut triple) = (Options::default(), "x86_64-unknown-linux-gnu");
    let mut variants = usize::MAX;
    for word in configuration.split(',') {
        match word {
            "default" => {}
            "best" => variants = 1,
            "aarch64" => triple = "aarch64-unknown-linux-gnu",
            "macos" => triple = "aarch64-apple-darwin",
            "no-passes" => options = native::without_passes(options),
            "keep-all" => drop(options.disable.insert("dead-functions".into())),
            "plainest" => options.plainest = true,
            "explicit" => options.bounds = Bounds::Explicit,
            "interruptible" => options.interruptible = true,
            "async" => options.is_async = true,
            "fuel" => options.fuel = true,
            "masks" => options.mask_addresses = true,
            "instrument" => options.instrument = true,
            "outline" => options.outline_eagerly = true,
            "profile" => options.profile = Some(native::made_up_profile(bytes, 0)),
            _ => bail!("VERIFY_OPTIONS has `{word}`: see docs/verifier.md"),
        }
    }
    let target: Target = triple.parse()?;
    let cpus = Cpu::all(target.arch());
    Ok(job(&Request {
        module: &Module::parse(bytes)?,
        options: &options,
        target: &target,
        cpus: &cpus[..variants.min(cpus.len())],
        symbol: "test",
    }))
}
