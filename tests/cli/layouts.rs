//! Workspaces that are shared, linked, or make their own modules.

use crate::scratch::{Scratch, answering, package, printing, shared_target_dir};

pub fn checkouts_that_share_a_target_folder_get_their_own_libraries() {
    let scratch = Scratch::building();
    scratch.write_program("twin");
    scratch.succeeds("cargo wasm-native build; cp -R . ../other; cp -R . ../wider");
    scratch.write("../other/módule 1.wat", answering(2));
    let wider = answering(3).replace("(module", "(module (func (export \"more\"))");
    scratch.write("../wider/módule 1.wat", wider);
    // Older than any build, and with a cache of their own, so that no file can tell Cargo.
    let run = |folder: &str| {
        format!(
            "cd ../{folder}*; export CARGO_BUILD_BUILD_DIR=\"$CARGO_TARGET_DIR\" CARGO_TARGET_DIR=target; \
             cargo wasm-native; find . -name target -prune -o -exec touch -t 200001010000 {{}} +; \
             cargo wasm-native run"
        )
    };
    for (folder, answer) in [("my", "1"), ("other", "2"), ("wider", "3"), ("my", "1")] {
        scratch.prints(&run(folder), answer);
    }
    scratch.succeeds(&run("my")).omits("Compiling");

    // Plain Cargo watches the module of the checkout that it runs in.
    scratch.prints("cd ../other; cargo wasm-native run", "2");
    scratch.write("módule 1.wat", answering(4));
    scratch.prints("cargo run", "4");
}

pub fn the_target_folder_holds_only_files_and_folders() {
    let scratch = crate::exec::scratch();
    scratch.write_program("ordinary");
    scratch.prints("cargo wasm-native run", "1");
    scratch.succeeds("cargo wasm-native exec echo.wat -o app");
    // Other tests are writing there, so files come and go.
    let entries = walkdir::WalkDir::new(shared_target_dir())
        .into_iter()
        .flatten();
    let (ordinary, odd): (Vec<_>, Vec<_>) =
        entries.partition(|entry| entry.file_type().is_file() || entry.file_type().is_dir());
    assert!(odd.is_empty(), "{odd:?}");
    assert!(ordinary.iter().any(|it| it.file_name() == "libmodule.a"));
}

pub fn a_member_can_make_the_module_of_another() {
    let scratch = Scratch::building();
    scratch.write(
        "Cargo.toml",
        "[workspace]\nresolver = \"3\"\nmembers = [\"*\"]\n",
    );
    let declaration = "[package.metadata.wasm-native.dependencies]\n\
                       made = { path = \"../made.wat\", exports = [\"answer\"] }\n";
    scratch.write("user/Cargo.toml", package("made-user", declaration));
    scratch.write("user/src/main.rs", printing("made"));
    scratch.write("maker/Cargo.toml", package("maker", ""));
    let making = format!(
        "fn main() {{ std::fs::write(\"made.wat\", {:?}).unwrap() }}",
        answering(8)
    );
    scratch.write("maker/src/main.rs", making);

    scratch.fails("cargo wasm-native run -p made-user", "does not exist");
    assert!(!scratch.path("wasm-native").exists());
    scratch
        .succeeds("cargo wasm-native run -p maker")
        .says("this command does not need `made`");
    scratch.fails("cargo check -p made-user", "run `cargo wasm-native`");
    scratch.prints("cargo wasm-native run -p made-user", "8");

    // A fresh clone, whose lockfile must stay as it is.
    let make_and_use =
        "cargo wasm-native run --locked -p maker; cargo wasm-native run --locked -p made-user";
    scratch.prints(&format!("rm -r made.wat wasm-native; {make_and_use}"), "8");

    // The module is there, but from before the declaration changed.
    let crates = scratch.files("wasm-native");
    scratch.write("made.wat", "(module)");
    scratch.prints(make_and_use, "8");
    assert!(scratch.files("wasm-native") == crates);

    let others = "cargo wasm-native check --workspace --exclude made-user";
    scratch.succeeds(&format!("rm -r made.wat wasm-native; {others}"));
    scratch.replace(
        "Cargo.toml",
        "members =",
        "default-members = [\"maker\"]\nmembers =",
    );
    scratch.succeeds("cargo wasm-native run; test -f made.wat");
}

pub fn a_member_may_be_a_link_to_a_folder_elsewhere() {
    let scratch = Scratch::building();
    scratch.write(
        "Cargo.toml",
        "[workspace]\nresolver = \"3\"\nmembers = [\"app\"]\n",
    );
    let declaration = "[package.metadata.wasm-native.dependencies]\nfar = \"m.wat\"\n";
    scratch.write(
        "../far/away/Cargo.toml",
        package("linked-member", declaration),
    );
    scratch.write("../far/away/m.wat", answering(9));
    scratch.write("../far/away/src/main.rs", printing("far"));
    scratch.prints(
        "ln -s ../far/away app; cd app/src; cargo wasm-native run",
        "9",
    );
    scratch.succeeds("cargo wasm-native --check");
    scratch.fails(
        "cd ../far/away; cargo wasm-native",
        "leads to the generated crates of another workspace",
    );
    assert!(!scratch.path("app/wasm-native").exists());
}

pub fn a_module_stands_for_its_package() {
    let scratch = Scratch::building();
    scratch.write_program("named");
    scratch
        .succeeds("cargo wasm-native doc --no-deps -p named_wasm")
        .says("Documenting named-wasm-named_wasm");
}

pub fn a_module_behind_a_patch_is_never_stale() {
    let scratch = Scratch::building();
    let declaration =
        "[workspace]\n[package.metadata.wasm-native.dependencies]\nbehind = \"m.wat\"\n";
    scratch.write("library/Cargo.toml", package("patched-in", declaration));
    scratch.write("library/src/lib.rs", "pub use behind::Instance;\n");
    scratch.write(
        "app/Cargo.toml",
        package("patcher", "[dependencies]\npatched-in = \"0.1\"\n"),
    );
    scratch.write("app/src/main.rs", printing("patched_in"));
    let patch =
        "patch.crates-io.patched-in.path = '../library'\npatch.crates-io.unused.path = 'absent'\n";
    scratch.write("app/.cargo/config.toml", patch.lines().next().unwrap());
    let run = |module: &str| {
        scratch.write("library/m.wat", module);
        "touch -t 200001010000 library/m.wat; cd app; cargo wasm-native run"
    };
    run(&answering(1));
    scratch.succeeds("cd library; cargo wasm-native");
    scratch.prints(run(&answering(1)), "1");
    scratch.prints(run(&answering(2)), "2");
    // We cannot see that the program reaches it, so its build script has to refuse it.
    scratch.fails(
        run("(module (func (result i32)))"),
        "failed to run custom build command",
    );
    scratch.write("app/.cargo/config.toml", patch);
    scratch.succeeds("cd app; cargo wasm-native list");
}
