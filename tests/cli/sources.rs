//! Guests that are built from source code, as their authors and their users meet them.

use std::process::Command;

use crate::scratch::{Scratch, package, tool_folder};

/// A package `name` that prints the `answer` of its C guest, which is 11.
fn c_program(name: &str, more_keys: &str) -> Scratch {
    let scratch = Scratch::building();
    let declaration = format!(
        "[package.metadata.wasm-native.dependencies]\n\
         guest = {{ sources = \"c/*.c\", header = \"c/api.h\"{more_keys} }}\n"
    );
    scratch.write("Cargo.toml", package(name, &declaration));
    scratch.write("c/api.h", "int answer(void);\n");
    scratch.write("c/inner é.h", "#define TENS 1\nint ones(void);\n");
    scratch.write(
        "c/answer.c",
        "#include \"inner é.h\"\nint answer(void) {\n    return 10 * TENS + ones();\n}\n",
    );
    scratch.write(
        "c/ones.c",
        "volatile int one = 1;\nint ones(void) {\n    return one;\n}\n",
    );
    scratch.write("src/main.rs", crate::scratch::printing("guest"));
    scratch
}

fn hide_clang(scratch: &mut Scratch) {
    scratch.set("WASI_SDK_PATH", scratch.path("no sdk"));
}

pub fn plain_cargo_follows_c_and_its_header() {
    let scratch = c_program("edited", "");
    scratch.prints("cargo wasm-native run", "11");
    scratch.prints("cargo run", "11");
    scratch.succeeds("cargo build").omits("Compiling");

    scratch.replace("c/inner é.h", "TENS 1", "TENS 2");
    scratch.prints("cargo run", "21");
    scratch.succeeds("cargo build").omits("Compiling");

    scratch.write("c/new.c", "int fresh(void) { return 5; }\n");
    scratch.replace("c/api.h", "answer", "fresh");
    scratch.replace("src/main.rs", "answer", "fresh");
    scratch.prints("cargo run", "5");
    scratch.succeeds("cargo wasm-native --check");

    scratch.write("c/new.c", "int fresh(void) { return five; }\n");
    for command in ["cargo build", "cargo wasm-native build"] {
        (scratch.fails(command, "cannot compile `"))
            .says("new.c:1:26: error: use of undeclared identifier 'five'")
            .says("1 | int fresh(void) { return five; }");
    }
    scratch.write(
        "c/new.c",
        "int five(void); int fresh(void) { return five(); }\n",
    );
    (scratch.fails("cargo wasm-native", "undefined symbol: five")).says("declare it in `header`");
}

pub fn only_what_has_changed_is_compiled() {
    let mut scratch = c_program("steps", "");
    scratch.set("CARGO_TARGET_DIR", scratch.path("target"));
    let compiled_by = |change: &dyn Fn()| {
        let before = scratch.files("target/wasm-native/guests");
        change();
        scratch.succeeds("cargo wasm-native");
        let after = scratch.files("target/wasm-native/guests").into_iter();
        let objects = after.filter(|it| it.0.extension().is_some_and(|it| it == "o"));
        objects
            .filter(|it| before.get(&it.0) != Some(&it.1))
            .count()
    };
    scratch.succeeds("cargo wasm-native");
    assert_eq!(compiled_by(&|| _ = scratch.succeeds("touch c/*")), 0);
    assert_eq!(
        compiled_by(&|| scratch.replace("c/ones.c", "= 1", "= 2")),
        1
    );
    assert_eq!(compiled_by(&|| scratch.replace("c/inner é.h", "1", "2")), 1);
    scratch.succeeds("cargo wasm-native clean");
    assert!(!scratch.path("target/wasm-native").exists());
}

pub fn a_vendored_guest_needs_no_clang() {
    let mut scratch = c_program("carried", "");
    scratch.succeeds("cargo wasm-native vendor; cp -R . ../clone");
    scratch.root.set_file_name("clone");
    hide_clang(&mut scratch);
    scratch.succeeds("cargo wasm-native --check");
    scratch.prints("cargo wasm-native run", "11");
    let record = "wasm-native/guest/guest/built.txt";
    scratch.replace(record, "\"format\":1", "\"format\":2");
    scratch.fails("cargo wasm-native build", "built.txt` has a format that");
    scratch.replace(record, "\"format\":2", "\"format\":1");
    scratch.use_programs(&[]);
    scratch.prints("cargo run", "11");

    scratch.replace("c/inner é.h", "TENS 1", "TENS 2");
    scratch.fails("cargo build", "has changed since it was vendored");
    scratch.use_programs(&[&tool_folder()]);
    (scratch.fails("cargo wasm-native build", "which is no Clang")).says("wasi-sdk");
    scratch.prints("unset WASI_SDK_PATH; cargo wasm-native run", "21");
    scratch.succeeds("unset WASI_SDK_PATH; cargo wasm-native vendor --undo");
    assert!(!scratch.path("wasm-native/guest/guest").exists());
}

pub fn a_guest_that_is_not_needed_is_skipped() {
    let mut scratch = c_program("unneeded", "");
    scratch.replace(
        "Cargo.toml",
        "[package]",
        "workspace.members = [\"other\"]\n[package]",
    );
    scratch.write("other/Cargo.toml", package("unneeded-other", ""));
    scratch.write("other/src/lib.rs", "");
    hide_clang(&mut scratch);
    (scratch.succeeds("cargo wasm-native check -p unneeded-other"))
        .says("Skipping guest")
        .omits("warning");
}

pub fn a_header_describes_a_prebuilt_module() {
    let scratch = Scratch::new();
    let declaration = "[package.metadata.wasm-native.dependencies]\n\
        guest = { path = \"guest.wat\", header = \"guest.h\" }\n";
    scratch.write("Cargo.toml", package("described", declaration));
    scratch.write("src/lib.rs", "");
    scratch.write(
        "guest.wat",
        "(module (memory (export \"memory\") 1)\n\
         (func (export \"fits\") (param i32 i64)) (func (export \"differs\") (param f32)))",
    );
    scratch.write(
        "guest.h",
        "struct pair { char a; }; void fits(struct pair *it, unsigned long long n); void differs(int);",
    );
    let report = scratch.succeeds("cargo wasm-native inspect guest").stdout;
    for line in [
        "fn fits(&mut self, it: Ptr<Pair>, n: u64)",
        "the header's declaration stands for `fn(i32)`, and the module has `fn(f32)`",
    ] {
        assert!(report.contains(line), "{report}");
    }
}

pub fn a_debugger_stops_at_a_line_of_c() {
    let mut scratch = c_program("stepped", ", debug = true");
    scratch.set("CARGO_PROFILE_DEV_STRIP", "false");
    scratch.prints("cargo wasm-native run", "11");
    if Command::new("gdb").arg("--version").output().is_err() {
        return;
    }
    let session = scratch.succeeds(
        "gdb -nx -batch -ex 'break ones.c:3' -ex run -ex backtrace \"$CARGO_TARGET_DIR/debug/stepped\"",
    );
    for text in ["3\t    return one;", "answer.c:3", "stepped::main"] {
        assert!(session.stdout.contains(text), "{}", session.stdout);
    }
}

pub fn the_example_follows_its_rust_guest() {
    let mut scratch = Scratch::building();
    if crate::cross_tools::windows_host().is_none() {
        scratch.use_cross_rust();
    }
    scratch.copy_from_checkout("example-workspace/from-source", "");
    scratch.prints(
        "cargo wasm-native run --locked",
        "front-door-lock-after = 30 s\nhall-light = warm",
    );
    scratch.replace("slug/src/lib.rs", "b'-'", "b'.'");
    scratch.prints(
        "cargo run",
        "front.door.lock.after = 30 s\nhall.light = warm",
    );
    scratch.succeeds("cargo build").omits("Compiling");

    scratch.replace("slug/src/lib.rs", "    slug.len()\n", "    slug.size()\n");
    scratch.fails("cargo build", "no method named `size`");
    scratch.replace("slug/src/lib.rs", "slug.size()", "todo!(\"{}\", 6 * 7)");
    let stderr = scratch.command("cargo run").output().unwrap().stderr;
    let stderr = String::from_utf8_lossy(&stderr);
    for text in ["not yet implemented: 42", "slug/src/lib.rs:12"] {
        assert!(stderr.contains(text), "{stderr}");
    }
}
