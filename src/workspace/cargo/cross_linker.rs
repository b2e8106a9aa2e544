//! What a cross build needs besides our libraries: Rust's standard library and a linker.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::toolchain::{Role, Toolchain, output};
use crate::target::{Arch, System, Target};
use crate::workspace::cache::Cache;
use crate::workspace::diagnostic::{Diagnostic, Result};

pub fn check_standard_library(
    toolchain: &Toolchain,
    target: &Target,
    role: Role,
    cache: &Cache,
) -> Result<()> {
    let flags = toolchain.rustflags(target, role, cache)?;
    require_standard_library(toolchain.rustc().args(flags), &target.to_string())
}

pub fn require_standard_library(rustc: &mut Command, target: &str) -> Result<()> {
    let folder = output(rustc.args(["--print", "target-libdir", "--target", target]))?;
    if Path::new(folder.trim_end()).is_dir() {
        return Ok(());
    }
    Err(Diagnostic::new(format!(
        "Rust's standard library for `{target}` is not installed"
    ))
    .help(format!("run `rustup target add {target}`"))
    .into())
}

/// A linker for Cargo to use, or `None` where the user has chosen one or the default will do.
pub fn find(
    toolchain: &Toolchain,
    target: &Target,
    host: &Target,
    role: Role,
    cache: &Cache,
) -> Result<Option<PathBuf>> {
    let triple = target.to_string();
    let flags = toolchain.rustflags(target, role, cache)?;
    let is_configured = toolchain.linker(target, cache)?.is_some()
        || flags.iter().any(|flag| flag.contains("linker="));
    let is_native = match target.system() {
        System::MacOs | System::Ios => host.is_apple(),
        System::WindowsMsvc | System::WindowsGnu => host.is_windows(),
        system => system == host.system() && target.arch() == host.arch(),
    };
    if is_configured || is_native {
        return Ok(None);
    }
    let chosen = cc::Build::new()
        .target(&triple)
        .host(&host.to_string())
        .opt_level(0)
        .debug(false)
        .cargo_metadata(false)
        .cargo_warnings(false)
        .try_get_compiler();
    // `cc` follows a plain `CC`, which is meant for the host; and Rust brings its own musl.
    let debian = match target.system() {
        System::WindowsGnu => "x86_64-w64-mingw32-gcc".to_owned(),
        _ => format!("{}-linux-gnu-gcc", target.triple().architecture),
    };
    let mut candidates = chosen
        .iter()
        .map(|tool| tool.path().to_owned())
        .chain([debian.into()]);
    let found = candidates.find(|candidate| links_for(candidate, target));
    Ok(Some(found.ok_or_else(|| missing(target, host))?))
}

fn links_for(compiler: &Path, target: &Target) -> bool {
    let machine = output(Command::new(compiler).arg("-dumpmachine")).unwrap_or_default();
    let (arch, rest) = machine.split_once('-').unwrap_or_default();
    let names = |words: &[&str]| words.iter().any(|word| rest.contains(word));
    arch.parse() == Ok(target.triple().architecture)
        && match target.system() {
            System::Linux => names(&["linux"]) && !names(&["android"]),
            System::Android => names(&["android"]),
            System::MacOs => names(&["darwin", "macos"]),
            System::Ios => names(&["ios"]),
            System::WindowsGnu => names(&["mingw", "windows-gnu"]),
            // Its linker is not a C compiler.
            System::WindowsMsvc => false,
        }
}

fn missing(target: &Target, host: &Target) -> Diagnostic {
    let arch = target.triple().architecture;
    let zig = |system: &str| {
        format!(
            "install Zig (`pip install ziglang`) and use as the linker a script that runs \
             `python3 -m ziglang cc -target {arch}-{system} \"$@\"`"
        )
    };
    let apt = |packages| format!("on Debian or Ubuntu, run `apt install {packages}`");
    let install = match (target.system(), host.system(), target.arch()) {
        (System::MacOs, ..) => zig("macos"),
        (System::Ios, ..) => "build on a Mac that has Xcode".to_owned(),
        (System::Android, ..) => {
            format!("install Android's NDK, and use as the linker its `{target}21-clang`")
        }
        (System::WindowsMsvc, ..) => "build for `x86_64-pc-windows-gnu`, or get Microsoft's \
                                      libraries with `xwin` and use `lld-link` as the linker"
            .to_owned(),
        (System::WindowsGnu, System::MacOs, _) => "run `brew install mingw-w64`".to_owned(),
        (System::WindowsGnu, ..) => apt("gcc-mingw-w64-x86-64"),
        (_, System::MacOs, _) => {
            format!("run `brew install messense/macos-cross-toolchains/{target}`")
        }
        _ if host.is_windows() => zig(&format!("linux-{}", target.triple().environment)),
        (.., Arch::Aarch64) => apt("gcc-aarch64-linux-gnu libc6-dev-arm64-cross"),
        (.., Arch::X86_64) => apt("gcc-x86-64-linux-gnu libc6-dev-amd64-cross"),
    };
    Diagnostic::new(format!("found no linker for `{target}`"))
        .note(format!(
            "to name one yourself, set `target.{target}.linker` in `.cargo/config.toml`"
        ))
        .help(install)
}
