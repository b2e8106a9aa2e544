//! Compiles the scenarios' modules, in both bounds modes, into one shared object.

use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use cargo_wasm_native::options::{Bounds, Options};
use wast::parser::{self, ParseBuffer};
use wast::{Wast, WastDirective};

use crate::native::{self, Platform, SharedObject};

pub fn link(platform: &Platform) -> Result<SharedObject<'_>> {
    let mut archives = Vec::new();
    let from_c = from_c().map(|wasm| ("endless_libc".into(), wasm.to_vec()));
    for (name, file) in written()?.into_iter().chain(generated()).chain(from_c) {
        for bounds in [Bounds::Guard, Bounds::Explicit] {
            let options = Options {
                bounds,
                interruptible: name.starts_with("endless"),
                outline_eagerly: name == "giant",
                ..Options::default()
            };
            let symbol = format!("{name}_{bounds:?}");
            let library =
                native::compile(&file, &options, &platform.target, &platform.cpus, &symbol);
            archives.push(library.context(symbol)?.archive);
        }
    }
    SharedObject::link(platform, archives.iter().map(Vec::as_slice))
}

pub fn written() -> Result<Vec<(String, Vec<u8>)>> {
    let buffer = ParseBuffer::new(include_str!("guests.wast"))?;
    let directives = parser::parse::<Wast<'_>>(&buffer)?.directives.into_iter();
    let named = |directive| match directive {
        WastDirective::Module(mut module) => {
            let name = module.name().context("a guest needs a name")?.name().into();
            Ok((name, module.encode()?))
        }
        _ => bail!("guests.wast holds only modules"),
    };
    directives.map(named).collect()
}

/// `libc_heap.c` on wasi-libc, if `WASI_CLANG` or a clang on the path can build that.
pub fn from_c() -> Option<&'static [u8]> {
    static BUILT: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| match env::var("WASI_CLANG") {
        Ok(clang) => Some(build_with(&clang).expect("WASI_CLANG builds for WASI")),
        Err(_) => ["clang-19", "clang"]
            .iter()
            .find_map(|it| build_with(it).ok()),
    });
    BUILT.as_deref()
}

fn build_with(clang: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let wasm = folder.path().join("guest.wasm");
    let output = Command::new(clang)
        .args(["--target=wasm32-wasi", "-O2", "-mexec-model=reactor"])
        .arg("-Wl,--export=malloc,--export=free")
        .arg(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/safety/libc_heap.c"
        ))
        .arg("-o")
        .arg(&wasm)
        .output()?;
    ensure!(output.status.success(), "{output:?}");
    Ok(fs::read(wasm)?)
}

/// Those that are too long to write out.
fn generated() -> [(String, Vec<u8>); 6] {
    let data = "0123456789abcdef".repeat(1 << 16);
    let image = |pages, data, last| {
        format!(
            r#"(module (memory (export "memory") {pages})
                (data (i32.const 100) "{data}") (data (i32.const {last}) "end")
                (func (export "load") (param i32) (result i32) (i32.load8_u (local.get 0)))
                (func (export "mark") (param i32) (result i32)
                    (i32.store8 (local.get 0) (i32.const 1)) (i32.const 0)))"#
        )
    };
    // Every vector is live across the call, so each takes 16 bytes of the frame.
    let frames = |vectors: usize| {
        let loads: String = (0..vectors)
            .map(|index| format!("(v128.load offset={} (local.get 0))", index * 16))
            .collect();
        format!(
            r#"(module (memory 1)
                (func $recurse (export "recurse") (param i32) (result i32)
                    {loads} (i32x4.splat (call $recurse (local.get 0))) {} (i32x4.extract_lane 0)))"#,
            "i32x4.add ".repeat(vectors)
        )
    };
    let giant = format!(
        r#"(module (memory 1)
            (func $giant (param $n i32) (result i32)
                {}
                (loop {} (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
                (local.get $n))
            (func (export "enter") (param i32) (result i32) (call $giant (local.get 0))))"#,
        "(i32.store (i32.const 0) (i32.load (i32.load (i32.const 4))))".repeat(200),
        "(i32.store (i32.load (local.get $n)) (local.get $n))".repeat(8),
    );
    [
        ("giant", giant),
        ("image", image("20", &*data, 1_200_000)),
        ("small_image", image("1 1", &data[..16], 60_000)),
        ("sparse_image", image("2000", &data, 100_000_000)),
        // Four pages are probed one by one, and more in a loop.
        ("large_frames", frames(1024)),
        ("huge_frames", frames(1400)),
    ]
    .map(|(name, text)| (name.into(), text.into()))
}
