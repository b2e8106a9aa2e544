//! `link`, which a generated crate's build script runs from the crate's folder.

use std::env;

use camino::{Utf8Path, Utf8PathBuf};

use super::session::Environment;
use crate::workspace::cache::Access;
use crate::workspace::cargo::toolchain;
use crate::workspace::diagnostic::{Diagnostic, Result};
use crate::workspace::generate::build_script::{self, CACHE_VARIABLE, Request};
use crate::workspace::generate::vendor;
use crate::workspace::manifest::members::Workspace;
use crate::workspace::manifest::ownership::GeneratedCrate;
use crate::workspace::project::{Context, Project};

#[derive(clap::Args)]
pub struct Link {
    #[arg(long)]
    bindings: String,
    #[arg(long)]
    runtime: String,
    #[arg(long)]
    carried: Option<String>,
}

fn from_cargo(name: &str) -> Result<String> {
    let misused =
        |_| Diagnostic::new("`link` is only for the build scripts of generated crates").into();
    env::var(name).map_err(misused)
}

pub fn run(environment: &Environment, args: &Link) -> Result<()> {
    let folder = Utf8PathBuf::from(from_cargo("CARGO_MANIFEST_DIR")?);
    let carried = args
        .carried
        .as_ref()
        .and_then(|_| vendor::leave_as_carried(&folder));
    for instruction in carried.map_or_else(|| answer(environment, args, &folder), Ok)? {
        environment.shell.print(instruction);
    }
    Ok(())
}

fn answer(environment: &Environment, args: &Link, folder: &Utf8Path) -> Result<Vec<String>> {
    let out_dir = Utf8PathBuf::from(from_cargo("OUT_DIR")?);
    let features = from_cargo("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    let generated = GeneratedCrate::at(folder).ok_or_else(|| {
        Diagnostic::new("this crate has been moved out of the workspace that declares its module")
            .help("run `cargo wasm-native vendor` there to get crates that stand alone")
    })?;

    let toolchain = &environment.toolchain;
    let cache = env::var(CACHE_VARIABLE)
        .map(Utf8PathBuf::from)
        .unwrap_or_else(|_| build_script::cache_folder(&out_dir, &generated.root, toolchain));
    let context = Context {
        toolchain,
        compiler: &environment.compiler(cache, Access::ReadWrite),
    };
    let request = Request {
        name: &generated.name,
        bindings: &args.bindings,
        runtime: &args.runtime,
        carried: args.carried.as_deref(),
        target: &toolchain::parse_target(&from_cargo("TARGET")?)?,
        features: &Vec::from_iter(features.split(',')),
        out_dir: &out_dir,
    };
    let project = Project::read(Workspace::load(&generated.root)?)?;
    build_script::answer(&project, &context, &request)
}
