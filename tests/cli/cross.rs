//! Building for other machines, and running the result under qemu or Wine.

use std::fs;
use std::sync::Once;

use crate::cross_tools;
use crate::scratch::{Scratch, answering, package, printing, shared_target_dir, tool_folder};

const AARCH64_RUNNER: &str = "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER";

fn with_cross_rust() -> Scratch {
    let mut scratch = Scratch::new();
    scratch.use_cross_rust();
    scratch.set("CARGO_TARGET_DIR", shared_target_dir().join("cross"));
    scratch.set(AARCH64_RUNNER, "qemu-aarch64 -L /usr/aarch64-linux-gnu");
    scratch
}

/// A copy of the example workspace, as a fresh clone has it. The tests share it, and its builds.
fn example() -> Scratch {
    static COPY: Once = Once::new();
    let mut scratch = with_cross_rust();
    scratch.root = shared_target_dir().join("example");
    COPY.call_once(|| {
        _ = fs::remove_dir_all(&scratch.root);
        scratch.copy_from_checkout("example-workspace", "");
        scratch.succeeds("cargo wasm-native; CARGO_NET_OFFLINE=false cargo fetch");
    });
    scratch
}

#[track_caller]
fn assert_example_works(scratch: &Scratch, flags: &str) {
    let sum = scratch.succeeds(&format!(
        "cargo wasm-native run {flags} --bin calculator -- '6 * 7'"
    ));
    assert!(sum.stdout.contains("42"), "{}", sum.stdout);
    let stdout = scratch
        .succeeds(&format!("cargo wasm-native test --lib {flags}"))
        .stdout;
    assert!(
        stdout
            .lines()
            .any(|line| line.starts_with("test ") && line.ends_with("... ok")),
        "{stdout}"
    );
}

pub fn a_build_script_gets_a_host_library() {
    let scratch = with_cross_rust();
    let rest = "[build-dependencies]\nearly.workspace = true\n\
                [workspace.metadata.wasm-native.dependencies]\nearly = \"early.wat\"\n\
                [package.metadata.wasm-native.dependencies]\nlate = \"late.wat\"\n";
    scratch.write("Cargo.toml", package("two-sided", rest));
    scratch.write("early.wat", answering(7));
    scratch.write("late.wat", answering(8));
    scratch.write(
        "build.rs",
        printing("early").replace("{}", "cargo::rustc-env=EARLY={}"),
    );
    scratch.write(
        "src/main.rs",
        printing("late").replace(
            "\"{}\"",
            "\"{} {} {}\", std::env::consts::ARCH, env!(\"EARLY\")",
        ),
    );
    scratch.prints("cargo wasm-native run --target aarch64", "aarch64 7 8");
    scratch.prints(
        "CARGO_BUILD_TARGET=aarch64-unknown-linux-gnu cargo wasm-native run",
        "aarch64 7 8",
    );
}

pub fn one_library_serves_every_page_size() {
    let mut scratch = with_cross_rust();
    scratch.write_program("paged");
    scratch.write(
        "módule 1.wat",
        r#"(module (memory 1) (data (i32.const 65535) "\07")
             (func (export "grow") (drop (memory.grow (i32.const 1))))
             (func (export "load") (param i32) (result i32) (i32.load8_u (local.get 0))))"#,
    );
    // With larger pages, qemu leaves the main thread's stack out of /proc/self/maps, so this
    // also runs on a stack whose end is unknown.
    scratch.write(
        "src/main.rs",
        r#"fn main() {
            let mut it = paged_wasm::Instance::new().unwrap();
            print!("{:?} ", [65535, 65536].map(|at| it.load(at).ok()));
            it.grow().unwrap();
            println!("{:?}", [131071, 131072].map(|at| it.load(at).ok()));
        }"#,
    );
    for size in [4096, 16384, 65536] {
        scratch.set(
            AARCH64_RUNNER,
            format!("qemu-aarch64 -p {size} -L /usr/aarch64-linux-gnu"),
        );
        scratch.prints(
            "cargo wasm-native run --target aarch64",
            "[Some(7), None] [Some(0), None]",
        );
    }
}

pub fn the_example_runs_on_aarch64() {
    assert_example_works(&example(), "--target aarch64");
}

pub fn the_example_runs_on_a_baseline_x86_64() {
    let mut scratch = example();
    scratch.set(
        "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER",
        "qemu-x86_64 -cpu qemu64",
    );
    assert_example_works(&scratch, "");
}

pub fn the_example_links_for_macos() {
    let mut scratch = example();
    scratch.write(
        "zig-cc",
        "#!/bin/sh\nexec \"$ZIG\" cc -target aarch64-macos \"$@\"\n",
    );
    scratch.set(
        "CARGO_TARGET_AARCH64_APPLE_DARWIN_LINKER",
        scratch.path("zig-cc"),
    );
    let json = scratch.succeeds("chmod +x zig-cc; cargo wasm-native build --target aarch64-apple-darwin --message-format json-render-diagnostics");
    let messages = json
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let programs = Vec::from_iter(
        messages.filter_map(|message| Some(fs::read(message["executable"].as_str()?).unwrap())),
    );
    let mach_o_for_arm64 = [0xcf, 0xfa, 0xed, 0xfe, 0x0c, 0, 0, 1];
    assert!(
        !programs.is_empty()
            && programs
                .iter()
                .all(|program| program.starts_with(&mach_o_for_arm64))
    );
}

pub fn the_example_runs_on_windows() {
    let mut scratch = example();
    scratch.use_tools_for("x86_64-pc-windows-msvc");
    assert_example_works(&scratch, "--target x86_64-pc-windows-msvc");
}

/// An app loads such a library. The systems' own are only stood in for.
pub fn a_library_links_for_android_and_ios() {
    let mut scratch = with_cross_rust();
    scratch.write_program("mobile");
    scratch.succeeds("rm src/main.rs; printf '[lib]\\ncrate-type = [\"cdylib\"]\\n' >> Cargo.toml");
    scratch.write(
        "src/lib.rs",
        r#"#[unsafe(no_mangle)]
           extern "C" fn answer() -> i32 { mobile_wasm::Instance::new().unwrap().answer().unwrap() }"#,
    );
    for (triple, extension, format) in [
        ("aarch64-linux-android", "so", "elf64-littleaarch64"),
        ("aarch64-apple-ios", "dylib", "mach-o arm64"),
    ] {
        scratch.use_tools_for(triple);
        scratch.succeeds(&format!("cargo wasm-native build --target {triple}"));
        let objdump = "$(rustc --print target-libdir)/../bin/llvm-objdump";
        let library = format!("$CARGO_TARGET_DIR/{triple}/debug/libmobile.{extension}");
        let listing = scratch
            .succeeds(&format!(r#""{objdump}" --syms "{library}""#))
            .stdout;
        let is_code = |line: &str| line.contains("text") && line.contains("wasm.answer.0.");
        assert!(
            listing.contains(format) && listing.lines().any(is_code),
            "{listing:.2000}"
        );
    }
}

pub fn a_missing_linker_is_reported() {
    let scratch = with_cross_rust();
    scratch.write_program("unlinkable");
    let bare_path = format!(
        "PATH='{}:{}'",
        tool_folder().display(),
        cross_tools::tool("").display()
    );
    scratch
        .fails(
            &format!("{bare_path} cargo wasm-native build --target aarch64"),
            "found no linker",
        )
        .says("apt install gcc-aarch64-linux-gnu");
    scratch.fails(
        "cargo wasm-native build --target aarch64-apple-darwin",
        "cc -target aarch64-macos",
    );
    for (triple, advice) in [
        ("x86_64-pc-windows-msvc", "`xwin`"),
        ("aarch64-linux-android", "aarch64-linux-android21-clang"),
        ("aarch64-apple-ios", "Xcode"),
    ] {
        scratch.fails(
            &format!("{bare_path} cargo wasm-native build --target {triple}"),
            advice,
        );
    }
    scratch.fails(
        "cargo wasm-native check --target x86_64-apple-darwin",
        "rustup target add x86_64-apple-darwin",
    );
    assert!(!scratch.path("wasm-native").exists());
    scratch.succeeds(&format!("{bare_path} cargo wasm-native --target aarch64"));
}
