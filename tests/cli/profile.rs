//! Saving a profile, and building with it.

use crate::scratch::Scratch;

const BRANCHING: &str = "(module (func (export \"answer\") (result i32) (local i32)
    (loop (br_if 0 (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const 777))))
    local.get 0))";

pub fn a_profile_is_saved_used_and_outdated() {
    let scratch = Scratch::building();
    scratch.write_program("profiled");
    scratch.write("módule 1.wat", BRANCHING);
    let saved = "módule 1.wat.profile";
    let library = || {
        scratch
            .succeeds("cargo wasm-native --message-format json")
            .stdout
            .replace("false", "true")
    };
    let unprofiled = library();
    scratch.prints("cargo wasm-native run", "777");

    let outcome = scratch.run("cargo wasm-native profile -- build");
    assert_eq!(outcome.says("needs a Cargo command").status, Some(2));
    scratch.fails(
        "cargo wasm-native profile -- run --bin absent",
        "no profile was saved",
    );
    scratch
        .succeeds("cargo wasm-native profile -- test")
        .says("Skipped profiled_wasm");
    assert!(!scratch.path(saved).exists());

    scratch
        .succeeds("cargo wasm-native profile -- run")
        .says("Saved módule 1.wat.profile");
    let profile: serde_json::Value = serde_json::from_str(&scratch.read(saved)).unwrap();
    assert!(
        profile["counts"]
            .as_object()
            .unwrap()
            .values()
            .any(|count| count == 777),
        "{profile}"
    );

    // Plain Cargo goes back to a library that counts nothing.
    let variable = cargo_wasm_native::profile::COUNTS_VARIABLE;
    scratch.prints(
        &format!("mkdir counts; {variable}=counts cargo run; ls counts"),
        "777",
    );
    assert_ne!(library(), unprofiled);

    scratch.replace("módule 1.wat", "777", "778");
    let outcome = scratch.succeeds("cargo wasm-native run");
    assert_eq!(outcome.says("made from other bytes").stdout, "778\n");

    for cut_short in ["", "{\"vers", "{\"version\":1,\"sha"] {
        scratch.write(saved, cut_short);
        scratch
            .succeeds("cargo wasm-native profile -- run")
            .says("it is not a profile")
            .says("Saved");
    }
    scratch.write(saved, "my notes");
    scratch.fails("cargo wasm-native profile -- run", "is in the way");
}

pub fn plain_cargo_follows_a_profile_that_the_tool_has_seen() {
    let scratch = Scratch::building();
    scratch.write_program("awaiting");
    scratch.succeeds("cargo wasm-native; cargo build");
    scratch.succeeds("cargo build").omits("Compiling");

    // Older than the build, as unpacking an archive leaves it.
    scratch.succeeds("cargo wasm-native profile -- run; touch -t 200001010000 *.profile");
    scratch.succeeds("mv *.profile saved; cargo build; cp -p saved 'módule 1.wat.profile'");
    scratch.succeeds("cargo wasm-native");
    scratch.succeeds("cargo build").says("Compiling");
    scratch.succeeds("cargo build").omits("Compiling");

    scratch.write("módule 1.wat.profile", r#"{"version":2}"#);
    scratch
        .succeeds("cargo build")
        .says("it has format version 2");
    scratch.succeeds("cargo build").omits("Compiling");

    scratch
        .succeeds("rm *.profile; cargo build")
        .says("Compiling")
        .omits("format version");
    scratch.succeeds("cargo build").omits("Compiling");
}
