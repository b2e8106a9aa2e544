//! `exec`, and WASI through generated crates.

use std::env;
use std::path::Path;

use crate::scratch::{CHECKOUT, Scratch, package};

#[path = "../../templates/wasi/src/signatures.rs"]
mod signatures;

/// With the modules of `wasi/`. The WASI host's dependencies may have to be downloaded.
pub fn scratch() -> Scratch {
    let mut scratch = Scratch::building();
    scratch.set(
        "CARGO_NET_OFFLINE",
        env::var_os("CARGO_NET_OFFLINE").unwrap_or("false".into()),
    );
    scratch.write("echo.wat", include_str!("wasi/echo.wat"));
    scratch.write("create.wat", include_str!("wasi/create.wat"));
    scratch.write("threads.wat", include_str!("wasi/threads.wat"));
    scratch
}

/// The exit status, and the output with `|` for each zero.
fn outcome(scratch: &Scratch, script: &str) -> (i32, String) {
    let outcome = scratch.run(script);
    assert_ne!(
        outcome.status,
        Some(101),
        "`{script}` failed:\n{}",
        outcome.stderr
    );
    (outcome.status.unwrap(), outcome.stdout.replace('\0', "|"))
}

pub fn a_command_gets_what_its_flags_grant() {
    let scratch = scratch();
    scratch.write("a b/file", "");
    let bare = "SECRET=1 cargo wasm-native exec echo.wat";
    assert_eq!(outcome(&scratch, bare), (1, "echo.wat|".into()));
    let full = "printf input | KEPT=yes cargo wasm-native exec --dir . echo.wat --argv0 tool \
                --read-only-dir 'a b::/data' --env A=b=c --env KEPT --env UNSET -- -v '' args";
    assert_eq!(
        outcome(&scratch, full),
        (4, "tool|-v||args|A=b=c|KEPT=yes|.|/data|input".into())
    );
    let plain = "cargo wasm-native exec echo.wat build é";
    assert_eq!(outcome(&scratch, plain), (3, "echo.wat|build|é|".into()));
}

pub fn a_command_stays_inside_its_directories() {
    const NO_DIRECTORY: i32 = 8;
    const OUTSIDE: i32 = 63;
    const READ_ONLY: i32 = 69;
    let scratch = scratch();
    scratch.succeeds("mkdir box; ln -s .. box/up");
    // Wine shows a link as the folder that it leads to.
    let through_up = match crate::cross_tools::windows_host() {
        Some(_) => r"--dir box -- '..\new'",
        None => "--dir box -- up/new",
    };
    for (flags, status) in [
        ("-- new", NO_DIRECTORY),
        ("--read-only-dir box -- new", READ_ONLY),
        ("--dir box -- ../new", OUTSIDE),
        (through_up, OUTSIDE),
        ("--dir box -- \"$PWD/new\"", OUTSIDE),
        ("--dir box -- new", 0),
    ] {
        let script = format!("cargo wasm-native exec create.wat {flags}");
        assert_eq!(outcome(&scratch, &script).0, status, "{flags}");
        assert_eq!(scratch.path("box/new").exists(), status == 0);
        assert!(!scratch.path("new").exists());
    }
}

pub fn a_cached_command_needs_no_compiler() {
    let scratch = scratch();
    let exiting = |status: u32| {
        let module = format!(
            r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func (param i32)))
                       (func (export "_start") (call 0 (i32.const {status}))))"#
        );
        scratch.write("cached.wat", module);
    };
    let run = "cargo wasm-native exec cached.wat";
    for status in [3, 200] {
        exiting(status);
        assert_eq!(outcome(&scratch, run).0, status as i32);
    }
    let again =
        scratch.run("tool=$(command -v cargo-wasm-native); PATH=/nowhere $tool exec cached.wat");
    assert_eq!((again.status, &*again.stderr), (Some(200), ""));
    scratch.succeeds(r#"for file in "$CARGO_TARGET_DIR"/wasm-native/*/cached-*/cached.run; do echo > "$file"; done"#);
    assert_eq!(outcome(&scratch, run).0, 200);
}

pub fn a_trap_is_reported_with_its_backtrace() {
    let scratch = scratch();
    scratch.write(
        "trap.wat",
        r#"(module (func $main (export "_start") (call $main) unreachable))"#,
    );
    let outcome = scratch.run("cargo wasm-native exec trap.wat");
    assert_eq!(outcome.status, Some(134));
    outcome
        .says("error: the module trapped: stack overflow")
        .says("main");
}

pub fn threads_share_a_memory_and_end_together() {
    let scratch = scratch();
    for (args, status) in [("", 40), ("x", 7), ("x x", 134), ("x x x", 5)] {
        let script = format!("cargo wasm-native exec threads.wat {args}");
        assert_eq!(outcome(&scratch, &script).0, status, "with `{args}`");
    }
}

pub fn an_executable_stands_alone() {
    let scratch = scratch();
    scratch.write("app", "an older file");
    scratch.succeeds(
        "cargo wasm-native exec echo.wat -o app --dir data::/d --env A=1 --env B -- first",
    );
    scratch.succeeds("cargo wasm-native exec echo.wat -o plain; rm echo.wat");
    scratch.fails("$RUN ./app$EXE", "cannot grant `data`");
    let run = "mkdir data; B=2 C=3 $RUN ./app$EXE dir . .";
    assert_eq!(
        outcome(&scratch, run),
        (5, "echo.wat|first|dir|.|.|A=1|B=2|/d|".into())
    );
    assert_eq!(
        outcome(&scratch, "$RUN ./plain$EXE"),
        (1, "echo.wat|".into())
    );
}

pub fn a_link_that_an_older_release_left_is_not_written_through() {
    let scratch = scratch();
    scratch.write("library.a", "a cached library");
    scratch.succeeds("cargo wasm-native exec echo.wat -o first");
    scratch.succeeds(
        "runner=$CARGO_TARGET_DIR/wasm-native/runner
         flock \"$runner/lock\" ln -sf \"$PWD/library.a\" \"$runner/libmodule.a\"
         cargo wasm-native exec echo.wat -o second",
    );
    assert_eq!(
        outcome(&scratch, "cat library.a"),
        (0, "a cached library".into())
    );
}

pub fn an_executable_runs_on_aarch64() {
    let mut scratch = scratch();
    scratch.use_cross_rust();
    let qemu = "qemu-aarch64 -L /usr/aarch64-linux-gnu";
    for (name, expected) in [("echo", (1, "echo.wat|")), ("threads", (40, ""))] {
        scratch.succeeds(&format!(
            "cargo wasm-native exec {name}.wat --target aarch64 -o {name}"
        ));
        let (status, output) = outcome(&scratch, &format!("{qemu} ./{name}"));
        assert_eq!((status, &*output), expected);
    }
}

pub fn mistakes_are_refused_before_compiling() {
    let scratch = scratch();
    scratch.write("library.wat", "(module)");
    let importing = |import| format!(r#"(module (import {import}) (func (export "_start")))"#);
    scratch.write("host.wat", importing(r#""env" "log" (func)"#));
    scratch.write(
        "typo.wat",
        importing(r#""wasi_snapshot_preview1" "fd_close" (func)"#),
    );
    for (args, complaint) in [
        ("library.wat", "`library.wat` is not a command"),
        ("host.wat", r#"it imports "env" "log""#),
        (
            "typo.wat",
            r#"it imports "wasi_snapshot_preview1" "fd_close""#,
        ),
        ("eco.wat", "a file with a similar name exists: `echo.wat`"),
        ("echo.wat --dir absent", "cannot grant `absent`"),
        ("echo.wat -o ./echo.wat", "it is the module itself"),
        ("echo.wat -o .", "it is not a regular file"),
        ("echo.wat -o absent/app", "its folder does not exist"),
        ("echo.wat --cpu pentium", "has no CPU named `pentium`"),
        (
            "echo.wat --target x86_64-unknown-linux-musl",
            "write it to a file with `-o EXE`",
        ),
    ] {
        let script = format!("cargo wasm-native exec {args}");
        scratch.fails(&script, complaint).omits("Compiling");
    }
}

pub fn a_flag_that_may_be_the_guests_is_refused() {
    let scratch = scratch();
    scratch.write("out.txt", "my notes");
    scratch.succeeds("chmod +x out.txt");
    for (args, flag) in [
        ("echo.wat in.txt -o out.txt", "-o"),
        ("echo.wat -o new.txt in.txt", "-o"),
        ("echo.wat --output=out.txt", "-o"),
        ("echo.wat in.txt -o out.txt -- more", "-o"),
        ("echo.wat -p synth top.v", "-p"),
        ("echo.wat --color always in.txt", "--color"),
        ("echo.wat in.txt -v", "-v"),
        ("--dir . echo.wat build --help", "--help"),
        ("echo.wat x --dir x", "--dir"),
    ] {
        let outcome = scratch.run(&format!("cargo wasm-native -q exec {args}"));
        outcome
            .says(&format!("`{flag}` could be meant"))
            .says("`--`");
        assert_eq!(outcome.status, Some(2), "{args}");
    }
    assert_eq!(scratch.read("out.txt"), "my notes");
    let plain = "cargo wasm-native exec echo.wat --env A=1 - b";
    assert_eq!(outcome(&scratch, plain), (3, "echo.wat|-|b|A=1|".into()));
    let twice = "cargo wasm-native exec -o app echo.wat a; cargo wasm-native exec echo.wat -o app; $RUN ./app$EXE";
    assert_eq!(outcome(&scratch, twice), (1, "echo.wat|".into()));
}

pub fn a_closed_pipe_ends_the_command() {
    let scratch = scratch();
    scratch.write(
        "yes.wat",
        r#"(module (import "wasi_snapshot_preview1" "fd_write" (func (param i32 i32 i32 i32) (result i32)))
             (memory (export "memory") 1) (data (i32.const 0) "\08\00\00\00\02\00\00\00y\n")
             (func (export "_start") (local $lines i32)
               (loop (drop (call 0 (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))
                 (local.set $lines (i32.add (local.get $lines) (i32.const 1)))
                 (br_if 0 (i32.lt_u (local.get $lines) (i32.const 1_000_000))))))"#,
    );
    let piped = "{ cargo wasm-native exec yes.wat || kill -l $? > end; } | head -n 1; cat end";
    scratch.prints(piped, "y\nPIPE");
}

pub fn the_guests_own_project_does_not_get_in_the_way() {
    let scratch = scratch();
    scratch.write(
        ".cargo/config.toml",
        "[build]\ntarget = 'wasm32-wasip1'\nrustflags = ['-C', 'link-arg=--max-memory=65536']\n\
         [source]\ncrates-io.replace-with = 'here'\nhere.directory = 'vendor'\n",
    );
    let written = "mkdir vendor; cargo wasm-native exec echo.wat -o app; $RUN ./app$EXE";
    assert_eq!(outcome(&scratch, written), (1, "echo.wat|".into()));
    scratch.succeeds("cargo wasm-native inspect echo.wat");

    // A folder that seems to have what the runtime needs is used, so that no network is.
    let vendored = "mkdir vendor/cap-fs-ext; cargo wasm-native exec echo.wat -o app";
    scratch.fails(vendored, "no matching package");
}

pub fn the_wasi_before_preview_1_is_built_in() {
    let scratch = scratch();
    scratch.write("old.wat", include_str!("wasi/unstable.wat"));
    scratch.write("ten", "0123456789");
    scratch.succeeds("cargo wasm-native exec --read-only-dir . old.wat");
}

pub fn an_emscripten_command_runs_too() {
    let scratch = scratch();
    scratch.write("em.wat", include_str!("wasi/emscripten.wat"));
    let run = "cargo wasm-native exec em.wat hello you";
    assert_eq!(outcome(&scratch, run), (3, "hello\nbye\n".into()));

    scratch.write("checked.wat", include_str!("wasi/checked.wat"));
    assert_eq!(
        outcome(&scratch, "cargo wasm-native exec checked.wat").0,
        64
    );

    // Its standalone mode has a `_start`, and adds little to WASI.
    let growth = r#"(module (import "env" "emscripten_notify_memory_growth" (func (param i32)))"#;
    scratch.replace("echo.wat", "(module", growth);
    scratch.replace("echo.wat", r#"(memory (export "other") 0)"#, "");
    let written = "cargo wasm-native exec --emscripten 3.1.50 -o app echo.wat a; $RUN ./app$EXE b";
    assert_eq!(outcome(&scratch, written), (3, "echo.wat|a|b|".into()));
    assert_eq!(
        outcome(&scratch, "cargo wasm-native exec threads.wat").0,
        40
    );
}

pub fn the_cache_is_the_users_and_can_be_emptied() {
    let scratch = Scratch::new();
    scratch.write("library.wat", "(module)");
    let tool = "XDG_CACHE_HOME=$PWD/caches cargo wasm-native";
    scratch.fails(&format!("{tool} exec library.wat"), "is not a command");
    let cache = "caches/cargo-wasm-native/wasm-native";
    assert!(!scratch.files(cache).is_empty());
    scratch.write(&format!("{cache}/runner/target/output"), "");
    scratch.write(
        &format!("{cache}/x86_64-unknown-linux-gnu/a-{:024}/a.run", 0),
        "",
    );
    scratch.succeeds(&format!("{tool} clean --exec"));
    assert!(!scratch.path(cache).exists());
}

pub fn a_published_command_gives_its_expected_output() {
    let mut scratch = scratch();
    let corpus = std::path::absolute(env::var_os("CORPUS").unwrap()).unwrap();
    scratch.set("CORPUS", corpus);
    let outcome =
        scratch.succeeds(r#"cargo wasm-native exec "$CORPUS/icepll.wasm" -- -i 12 -o 100.5"#);
    assert_eq!(
        outcome.stdout,
        std::fs::read_to_string(Path::new(CHECKOUT).join("tests/corpus/jobs/icepll/expected.txt"))
            .unwrap()
    );
}

pub fn generated_crates_serve_commands_reactors_and_threads() {
    let scratch = scratch();
    let imports = signatures::FUNCTIONS.map(|(name, params, results)| {
        let types = |letters: &str| letters.replace('i', " i32").replace('I', " i64");
        let (module, params, results) = (signatures::MODULE, types(params), types(results));
        format!(r#"(import "{module}" "{name}" (func ${name} (param{params}) (result{results})))"#)
    });
    let reactor = include_str!("wasi/reactor.wat").replace("(; imports ;)", &imports.join("\n"));
    scratch.write("reactor.wat", reactor);
    let declarations = "[package.metadata.wasm-native.dependencies]\n\
                        wasi_echo = \"echo.wat\"\n\
                        wasi_reactor = { path = \"reactor.wat\", interruptible = true }\n\
                        wasi_threads = \"threads.wat\"\n";
    scratch.write("Cargo.toml", package("wasi-user", declarations));
    scratch.write("src/main.rs", include_str!("wasi/host.rs"));
    scratch.prints("cargo wasm-native run", "done");
}
