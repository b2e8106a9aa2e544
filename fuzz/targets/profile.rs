//! Any file is refused or reads as a profile, which survives saving and which the compiler can follow.

#![no_main]

use cargo_wasm_native::compiler::driver::{self, Request};
use cargo_wasm_native::options::Options;
use cargo_wasm_native::profile::Profile;
use cargo_wasm_native::target::Cpu;
use cargo_wasm_native::wasm::{self, Module};

/// The module whose profile is the seed.
const MODULE: &[u8] =
    include_bytes!("../../tests/compat/releases/0.1.0/workspace/wasm/branchy.wat");

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let profile = match Profile::from_json(&String::from_utf8_lossy(file)) {
        Ok(profile) => profile,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    assert_eq!(Profile::from_json(&profile.to_json()).unwrap(), profile);

    let binary = wasm::to_binary(MODULE).unwrap();
    if !profile.is_for(&binary) {
        return;
    }
    let request = Request {
        module: &Module::parse(&binary).unwrap(),
        options: &Options {
            profile: Some(profile),
            ..Options::default()
        },
        target: &"x86_64-unknown-linux-gnu".parse().unwrap(),
        cpus: &[Cpu::X86_64V3],
        symbol: "fuzz",
    };
    driver::compile(&request, &|_| {}).unwrap();
});
