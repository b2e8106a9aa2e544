//! Components under the commands that take modules.

use cargo_wasm_native::profile::fingerprint;
use cargo_wasm_native::wasm::component::wit;

use crate::scratch::Scratch;

const MANIFEST: &str = r#"
[package]
name = "app"
version = "0.1.0"
edition = "2024"

[package.metadata.wasm-native.dependencies]
parity = "parity.wat"
# Release 0.1.0 allowed these names, so no support crate may take them.
component-abi = "parity.wat"
wasi-preview2 = "parity.wat"
js-values = "parity.wat"
"#;

const PARITY: &str = r#"(component
  (core module $m
    (memory (export "memory") 1)
    (data (i32.const 0) "\10\00\00\00\04\00\00\00\14\00\00\00\03\00\00\00evenodd")
    (func (export "name") (param i32) (result i32)
      (if (i32.and (local.get 0) (i32.const 1)) (then (return (i32.const 8))))
      i32.const 0))
  (core instance $m (instantiate $m))
  (func (export "name") (param "number" u32) (result string)
    (canon lift (core func $m "name") (memory (core memory $m "memory")))))"#;

const MAIN: &str = r#"fn main() {
    let mut it = parity::Instance::new().unwrap();
    let mut other = component_abi::Instance::new().unwrap();
    println!("{} {}", it.name(2).unwrap(), other.name(7).unwrap());
}"#;

fn package() -> Scratch {
    let scratch = Scratch::building();
    scratch.write("Cargo.toml", MANIFEST);
    scratch.write("parity.wat", PARITY);
    scratch.write("src/main.rs", MAIN);
    scratch
}

pub fn one_is_profiled_and_vendored() {
    let scratch = package();
    assert_eq!(
        scratch.succeeds("cargo wasm-native profile -- run").stdout,
        "even odd\n"
    );
    let profile = scratch.read("parity.wat.profile");
    let profile: serde_json::Value = serde_json::from_str(&profile).unwrap();
    // It speaks of the user's file, where the `if` has run twice and been taken once.
    let file = wat::parse_str(PARITY).unwrap();
    assert_eq!(profile["sha256"], fingerprint(&file));
    let the_if = file
        .windows(3)
        .position(|it| it == [0x71, 0x04, 0x40])
        .unwrap()
        + 1;
    let counts = [the_if, the_if + 1].map(|it| profile["counts"][it.to_string()].as_u64());
    assert_eq!(counts, [Some(2), Some(1)]);
    let vendored = scratch.succeeds("cargo wasm-native vendor");
    assert!(!vendored.stderr.contains("warning"), "{}", vendored.stderr);
    assert_eq!(scratch.succeeds("cargo run").stdout, "even odd\n");
}

pub fn a_command_runs_with_its_grants() {
    let scratch = crate::exec::scratch();
    let module = wat::parse_file(scratch.path("create.wat")).unwrap();
    scratch.write("create.wasm", wit::wrap(&module).unwrap());
    let status = |script: &str| scratch.run(script).status;
    assert_eq!(
        status("cargo wasm-native exec --read-only-dir . create.wasm -- new"),
        Some(1)
    );
    assert!(!scratch.path("new").exists());
    scratch.succeeds("cargo wasm-native exec --dir . --allow-lookup localhost create.wasm -- new");
    scratch
        .succeeds("cargo wasm-native exec --dir . -o create create.wasm; $RUN ./create$EXE other");
    assert!(scratch.path("new").exists() && scratch.path("other").exists());
}

pub fn one_runs_on_aarch64() {
    let mut scratch = package();
    scratch.use_cross_rust();
    scratch.set(
        "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER",
        "qemu-aarch64 -L /usr/aarch64-linux-gnu",
    );
    scratch.prints(
        "cargo wasm-native run --target aarch64-unknown-linux-gnu",
        "even odd",
    );
}
