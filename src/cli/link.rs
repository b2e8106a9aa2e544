//! `link`, which a generated crate's build script runs from the crate's folder.

use std::env;

use camino::{Utf8Path, Utf8PathBuf};

use super::session::Environment;
use crate::workspace::cache::Access;
use crate::workspace::cargo::toolchain;
use crate::workspace::diagnostic::{Diagnostic, Result};
use crate::workspace::files;
use crate::workspace::generate::build_script::{self, CACHE_VARIABLE, Request};
use crate::workspace::generate::vendor;
use crate::workspace::manifest::members::Workspace;
use crate::workspace::manifest::ownership::GeneratedCrate;
use crate::workspace::project::{Context, Project};
use crate::workspace::sources::download::{Downloads, Network};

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

fn folder_from_cargo(name: &str) -> Result<Utf8PathBuf> {
    Ok(files::normalize(Utf8Path::new(&from_cargo(name)?)))
}

pub fn run(environment: &Environment, args: &Link) -> Result<()> {
    let folder = folder_from_cargo("CARGO_MANIFEST_DIR")?;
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
    let out_dir = folder_from_cargo("OUT_DIR")?;
    let features = from_cargo("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    let (project, name) = match GeneratedCrate::at(folder) {
        Some(generated) => (
            Project::read(Workspace::load(&generated.root)?)?,
            generated.name,
        ),
        None => Project::beside(folder, &from_cargo("CARGO_PKG_NAME")?)?.ok_or_else(moved)?,
    };

    let toolchain = &environment.toolchain;
    let cache = env::var(CACHE_VARIABLE)
        .map(Utf8PathBuf::from)
        .unwrap_or_else(|_| {
            build_script::cache_folder(&out_dir, project.workspace.root(), toolchain)
        });
    let context = Context {
        toolchain,
        compiler: &environment.compiler(cache, Access::ReadWrite),
        downloads: &Downloads {
            network: Network::InBuildScript,
            ..environment.downloads()
        },
    };
    let request = Request {
        name: &name,
        folder,
        bindings: &args.bindings,
        runtime: &args.runtime,
        carried: args.carried.as_deref(),
        target: &toolchain::parse_target(&from_cargo("TARGET")?)?,
        features: &Vec::from_iter(features.split(',')),
        out_dir: &out_dir,
    };
    build_script::answer(&project, &context, &request)
}

fn moved() -> Diagnostic {
    Diagnostic::new("this crate has been moved out of the workspace that declares its module")
        .note("`cargo vendor` keeps a declaration only if it is under `package.metadata`")
        .help("declare it there, or run `cargo wasm-native vendor` in that workspace to get crates that stand alone")
}
