//! What only the tool for Windows meets. These need `WINDOWS_HOST`.

use std::fs;

use crate::cross_tools;
use crate::scratch::{Scratch, TOOL, answering, package, printing};

/// Parts of the names of the tests that cannot be played under Wine.
pub const OUT_OF_REACH: &[&str] = &[
    // They need the Rust for other targets, or Linux's own tools.
    "cross::",
    "on_aarch64",
    "an_included_linker",
    "install::",
    "a_debugger",
    "is_not_read",
    // They need `SIGPIPE`, a limit on the size of files, or a link.
    "a_closed_pipe",
    "a_full_disk",
    "keeps_its_link",
];

/// A line with its absolute paths as they are outside Wine.
pub fn without_drive(line: &str) -> String {
    let separator = if line.starts_with("> {") { r"\\" } else { r"\" };
    match line.contains("Z:") {
        true => line.replace(separator, "/").replace("Z:/", "/"),
        false => line.to_owned(),
    }
}

/// With the program `../around.exe`.
fn scratch(name: &str) -> Scratch {
    let scratch = Scratch::building();
    scratch.write("../around.rs", include_str!("around.rs"));
    scratch.succeeds("cd ..; rustc --edition 2024 around.rs");
    scratch.write_program(name);
    scratch
}

pub fn ctrl_c_and_the_status_are_the_commands() {
    let scratch = scratch("pressed");
    scratch.write("src/main.rs", include_str!("interrupted.rs"));
    let run = "$RUN ../around.exe in-a-console -- cargo wasm-native run -q";
    scratch.prints(&format!("{run} -- patiently"), "cleaned up\n0x12345607");
    // It is not made deaf. Wine ends it with 0, where Windows has a status for this.
    scratch.prints(run, "0x0");

    // Its low byte alone would pass for success.
    scratch.write("src/main.rs", "fn main() { std::process::exit(256) }");
    scratch.fails("cargo wasm-native profile -- run", "no profile was saved");
}

pub fn a_file_that_is_held_open_changes_nothing() {
    let scratch = scratch("held");
    scratch.succeeds("cargo wasm-native");
    scratch.replace(
        "módule 1.wat",
        "(module",
        "(module (func (export \"more\"))",
    );
    let (crates, manifest) = (scratch.files("wasm-native"), scratch.read("Cargo.toml"));
    let held = "wasm-native/held_wasm/src/exports.rs";
    for (command, verb) in [("", "write"), ("remove held_wasm", "delete")] {
        let script = format!("$RUN ../around.exe holding {held} -- cargo wasm-native {command}");
        (scratch.fails(&script, &format!("cannot {verb} `")))
            .says("exports.rs`")
            .says("close the program that has it open");
        assert!(scratch.files("wasm-native") == crates, "{command}");
        assert_eq!(scratch.read("Cargo.toml"), manifest);
    }
    scratch.succeeds(&format!(
        "$RUN ../around.exe scanning {held} wasm-native/held_wasm -- cargo wasm-native"
    ));
    assert!(scratch.read(held).contains("fn more("));
}

pub fn any_spelling_of_a_path_will_do() {
    let scratch = Scratch::building();
    let in_members = "[workspace]\nresolver = \"3\"\nmembers = ['crates\\*']\n";
    scratch.write("Cargo.toml", in_members);
    scratch.write("crates/app/Cargo.toml", package("spelled", ""));
    scratch.write("crates/app/src/main.rs", printing("near"));
    scratch.write("wasm/near.wat", answering(5));
    scratch.succeeds(r"cargo wasm-native add -p spelled '.\wasm\near.wat'");
    let manifest = scratch.read("crates/app/Cargo.toml");
    assert!(
        manifest.contains("near = \"../../wasm/near.wat\""),
        "{manifest}"
    );

    scratch.write("crates/app/held/inner.wat", answering(1));
    scratch.succeeds(r"cargo wasm-native add --from spelled 'held\inner.wat'");
    assert!(scratch.read("Cargo.toml").contains("\"held/inner.wat\""));

    let root = scratch.root.to_str().unwrap().replace('/', "\\");
    let manifests = [
        format!(r"Z:{root}\Cargo.toml"),
        format!(r"z:{}\Cargo.toml", root.to_uppercase()),
        format!(r"\\?\Z:{root}\Cargo.toml"),
        format!(r"{root}/crates\app/Cargo.toml"),
    ];
    for manifest in manifests {
        let tool = format!("cargo wasm-native --manifest-path '{manifest}'");
        scratch
            .succeeds(&format!("{tool} --check"))
            .omits("warning");
        scratch.prints(&format!("{tool} run"), "5");
    }
}

pub fn a_module_may_lie_on_another_drive() {
    let scratch = Scratch::building();
    let drive = cross_tools::tool("../wine/drive_c");
    let far = tempfile::tempdir_in(drive).unwrap();
    fs::write(far.path().join("far.wat"), answering(6)).unwrap();
    scratch.write("Cargo.toml", package("driven", ""));
    scratch.write("src/main.rs", printing("far"));
    let folder = far.path().file_name().unwrap().display();
    scratch.succeeds(&format!(r"cargo wasm-native add 'C:\{folder}\far.wat'"));
    let written = format!("far = \"C:/{folder}/far.wat\"");
    assert!(scratch.read("Cargo.toml").contains(&written));
    scratch.prints("cargo wasm-native run", "6");
    fs::write(far.path().join("far.wat"), answering(7)).unwrap();
    scratch.prints("cargo run", "7");
}

pub fn a_module_is_not_named_after_a_device() {
    let scratch = Scratch::new();
    scratch.write("Cargo.toml", package("devices", ""));
    scratch.write("m.wat", answering(1));
    for name in ["nul", "aux", "COM1"] {
        let add = format!("cargo wasm-native add m.wat --name {name}");
        scratch.fails(&add, "which is a device on Windows");
    }
}

/// A team may use both systems, and check the crates on either.
pub fn both_systems_generate_the_same() {
    let on_linux = |arguments| {
        let toolchain = cross_tools::own_cargo().with_file_name("");
        format!("PATH='{}':$PATH '{TOOL}' {arguments}", toolchain.display())
    };
    for project in ["bindgen", "embind", "emscripten", "overrides", "c_guests"] {
        let scratch = Scratch::new();
        scratch.copy_from_checkout(&format!("tests/projects/{project}"), "");
        scratch.succeeds("mv manifest.toml Cargo.toml; cp -R . ../windows");
        let vendor = "vendor --target x86_64-pc-windows-msvc aarch64-apple-darwin";
        scratch.succeeds(&on_linux(vendor));
        // As Git checks text out there.
        scratch.succeeds(
            r"cp -R . ../clone; cd ../clone; rm -r target; grep -rlIZ '' . | xargs -0 sed -i 's/$/\r/'
              WASI_SDK_PATH=none cargo wasm-native --check",
        );
        // Another Clang may make another module.
        if project != "c_guests" {
            scratch.succeeds(&format!("cd ../windows; cargo wasm-native {vendor}"));
            scratch.succeeds("diff -r wasm-native ../windows/wasm-native");
            assert_eq!(
                scratch.read("Cargo.toml"),
                scratch.read("../windows/Cargo.toml")
            );
        }
    }
}
