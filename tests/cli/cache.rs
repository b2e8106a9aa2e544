//! The cache, under edits, damage, crowding and interruption. None of these runs Cargo.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use crate::scratch::{Scratch, answering, package};

fn two_modules() -> Scratch {
    let scratch = Scratch::new();
    let declarations =
        "[package.metadata.wasm-native.dependencies]\none = \"1.wat\"\ntwo = \"2.wat\"\n";
    scratch.write("Cargo.toml", package("app", declarations));
    scratch.write("1.wat", answering(1));
    scratch.write("2.wat", answering(2));
    scratch
}

/// A module that takes a noticeable time to compile.
fn slow_module() -> String {
    let body =
        "local.get 0 i32.load local.get 0 i32.mul local.tee 0 local.get 0 i32.store ".repeat(20);
    let functions = (0..300).map(|index| format!("(func $f{index} (param i32) {body})"));
    format!(
        "(module (memory 1) (table (export \"t\") 300 funcref) {} (elem (i32.const 0) func {}))",
        String::from_iter(functions),
        String::from_iter((0..300).map(|index| format!("$f{index} ")))
    )
}

/// The archives of the module `name` in the cache.
fn libraries(scratch: &Scratch, name: &str) -> Vec<PathBuf> {
    let paths = scratch.files("target").into_keys();
    let archives = paths.filter(|path| path.ends_with(format!("lib{name}.a")));
    archives
        .map(|path| scratch.path("target").join(path))
        .collect()
}

fn contents(scratch: &Scratch, folder: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let files = scratch.files(folder).into_iter();
    files.map(|(path, (bytes, _))| (path, bytes)).collect()
}

pub fn an_unchanged_workspace_rewrites_nothing() {
    let scratch = two_modules();
    scratch
        .succeeds("cargo wasm-native")
        .says("2 newly compiled");
    let before = scratch.files("");
    scratch
        .succeeds("cargo wasm-native")
        .says("0 newly compiled");
    scratch.succeeds("cargo wasm-native --check; cargo wasm-native list");
    assert!(scratch.files("") == before);

    // As Git checks them out on Windows.
    let source = "wasm-native/one/src/lib.rs";
    scratch.replace(source, "\n", "\r\n");
    scratch
        .succeeds("touch 1.wat; cargo wasm-native --locked")
        .says("0 newly compiled");
}

#[cfg(target_os = "linux")]
pub fn an_unchanged_module_is_not_read() {
    const PADDING: usize = 1 << 21;
    let scratch = two_modules();
    scratch.write("1.wat", answering(1) + &" ".repeat(PADDING));
    // The kernel adds a child's count to its parent's.
    let bytes_read = || {
        let counts = scratch.succeeds("cargo wasm-native; sed -n 's/^rchar: //p' /proc/$$/io");
        counts.stdout.trim().parse::<usize>().unwrap()
    };
    assert!(bytes_read() > PADDING);
    assert!(bytes_read() < PADDING);
}

pub fn only_the_edited_module_is_recompiled() {
    let scratch = two_modules();
    scratch.succeeds("cargo wasm-native");
    let crates = scratch.files("wasm-native");
    scratch.write("2.wat", answering(3));
    scratch
        .succeeds("cargo wasm-native")
        .says("Compiling two")
        .omits("Compiling one");
    assert!(scratch.files("wasm-native") == crates);

    scratch.replace(
        "Cargo.toml",
        "\"1.wat\"",
        "{ path = \"1.wat\", bounds = \"explicit\" }",
    );
    scratch
        .succeeds("cargo wasm-native")
        .says("Compiling one")
        .omits("Compiling two");
    scratch.write("2.wat", answering(2));
    scratch
        .succeeds("cargo wasm-native")
        .says("0 newly compiled");
}

pub fn a_change_is_noticed_despite_its_size_and_time() {
    let scratch = two_modules();
    scratch.succeeds("cargo wasm-native");
    let modified = fs::metadata(scratch.path("1.wat"))
        .unwrap()
        .modified()
        .unwrap();
    scratch.write("1.wat", answering(9));
    File::open(scratch.path("1.wat"))
        .unwrap()
        .set_modified(modified)
        .unwrap();
    scratch.succeeds("cargo wasm-native").says("Compiling one");
}

pub fn damage_is_repaired() {
    let scratch = two_modules();
    scratch.succeeds("cargo wasm-native");
    let library = libraries(&scratch, "one").remove(0);
    let intact = fs::read(&library).unwrap();

    let mut flipped = intact.clone();
    flipped[intact.len() / 2] ^= 1;
    fs::write(&library, flipped).unwrap();
    assert!(
        scratch
            .succeeds("cargo wasm-native list")
            .stdout
            .contains("damaged")
    );
    scratch
        .succeeds("cargo wasm-native")
        .says("`one` is damaged")
        .omits("Compiling two");
    assert!(fs::read(&library).unwrap() == intact);

    let crates = scratch.files("wasm-native");
    for (path, bytes) in contents(&scratch, "target") {
        fs::write(
            scratch.path("target").join(path),
            &bytes[..bytes.len() * 3 / 4],
        )
        .unwrap();
    }
    scratch
        .succeeds("cargo wasm-native")
        .says("2 newly compiled");
    assert!(fs::read(&library).unwrap() == intact);
    assert!(scratch.files("wasm-native") == crates);
}

pub fn only_the_edited_function_is_recompiled() {
    let scratch = two_modules();
    let edit = |value: u32| {
        let own = format!("(module (func (export \"edited\") (result i32) i32.const {value})");
        scratch.write("1.wat", answering(1).replace("(module", &own));
    };
    edit(10);
    scratch.succeeds("cargo wasm-native -v").omits("Reused");
    edit(1000);
    scratch
        .succeeds("cargo wasm-native -v")
        .says("Reused 1 of the 2 functions of one");
    let read_all = || Vec::from_iter(libraries(&scratch, "one").iter().flat_map(fs::read));
    let reusing = read_all();
    scratch.succeeds("cargo wasm-native clean");
    assert!(!scratch.path("target/wasm-native").exists());
    scratch.succeeds("cargo wasm-native -v").omits("Reused");
    assert!(reusing.contains(&read_all()[0]));

    let mut paths = scratch.files("target").into_keys();
    let functions = paths.find(|path| path.ends_with("one.functions")).unwrap();
    let functions = scratch.path("target").join(functions);
    let damages: [fn(&mut Vec<u8>); 3] = [|it| it[50] ^= 1, |it| _ = it.pop(), Vec::clear];
    for (value, damage) in (20..).zip(damages) {
        let mut bytes = fs::read(&functions).unwrap();
        damage(&mut bytes);
        fs::write(&functions, bytes).unwrap();
        edit(value);
        scratch
            .succeeds("cargo wasm-native -v")
            .says("the cached functions of `one` are damaged")
            .omits("Reused");
    }

    // As another build of the tool would have signed them.
    let mut bytes = fs::read(&functions).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&functions, bytes).unwrap();
    edit(30);
    (scratch.succeeds("cargo wasm-native -v").omits("Reused")).omits("damaged");
}

pub fn old_entries_are_collected() {
    let scratch = two_modules();
    for value in 10..16 {
        scratch.write("1.wat", answering(value));
        scratch.succeeds("cargo wasm-native");
    }
    assert_eq!(libraries(&scratch, "one").len(), 4);

    scratch.succeeds("cargo wasm-native remove one");
    let last_year = SystemTime::now() - Duration::from_secs(365 * 24 * 60 * 60);
    for path in scratch.files("target").keys() {
        File::open(scratch.path("target").join(path))
            .unwrap()
            .set_modified(last_year)
            .unwrap();
    }
    scratch.write("3.wat", answering(3));
    scratch.succeeds("cargo wasm-native; cargo wasm-native add 3.wat; cargo wasm-native");
    assert_eq!(libraries(&scratch, "one").len(), 0);

    let notes = libraries(&scratch, "two")[0].with_file_name("notes.txt");
    fs::write(&notes, "mine").unwrap();
    scratch
        .succeeds("cargo wasm-native clean")
        .says("Removed 2 libraries");
    assert!(notes.exists() && libraries(&scratch, "two").is_empty());
}

pub fn two_builds_at_once_compile_once() {
    let scratch = two_modules();
    scratch.write("1.wat", slow_module());
    let outputs = std::thread::scope(|scope| {
        let builds = [(); 2].map(|()| scope.spawn(|| scratch.succeeds("cargo wasm-native").stderr));
        builds.map(|build| build.join().unwrap()).concat()
    });
    for once in ["Compiling one", "Compiling two", "Adding one"] {
        assert_eq!(outputs.matches(once).count(), 1, "{outputs}");
    }
    scratch
        .succeeds("cargo wasm-native --check")
        .omits("Uncompiled");
}

pub fn a_killed_build_leaves_nothing_broken() {
    let scratch = two_modules();
    scratch.write("1.wat", slow_module());
    let mut build = scratch
        .command("exec cargo wasm-native")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(build.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("Compiling one")));
    build.kill().unwrap();
    assert_eq!(
        build.wait().unwrap().code(),
        None,
        "it had already finished"
    );

    // What a kill between writing a file and renaming it would leave.
    let leftover = "wasm-native/one/src/.wasm-native-unfinished-abc123";
    scratch.write(leftover, "// half a fi");
    scratch.succeeds(&format!("touch -t 200001010000 {leftover}"));
    scratch
        .succeeds("cargo wasm-native --locked")
        .says("2 newly compiled")
        .omits("Blocking");
    assert!(!scratch.path(leftover).exists());
}

pub fn a_full_disk_leaves_nothing_half_written() {
    // Writes then fail past the first kilobyte or two of each file.
    let cramped = "trap '' XFSZ; ulimit -f 2; cargo wasm-native";
    let scratch = two_modules();
    let manifest = scratch.read("Cargo.toml");
    scratch.fails(cramped, "make room on the disk");
    assert_eq!(scratch.read("Cargo.toml"), manifest);
    assert!(!scratch.path("wasm-native").exists());

    scratch.write(
        "1.wat",
        answering(1).replace(
            "(module",
            &format!(
                "(module (memory 1) (data (i32.const 0) \"{}\")",
                "x".repeat(9000)
            ),
        ),
    );
    scratch.succeeds("cargo wasm-native; cargo wasm-native clean");
    scratch.fails(cramped, "libone.a");
    assert!(libraries(&scratch, "one").is_empty());
    assert!(
        scratch
            .files("")
            .keys()
            .all(|path| !path.to_string_lossy().contains("unfinished"))
    );
    scratch
        .succeeds("cargo wasm-native")
        .says("2 newly compiled")
        .omits("damaged");
}

pub fn clones_give_identical_bytes() {
    let [first, second] = [two_modules(), two_modules()];
    for scratch in [&first, &second] {
        scratch.write("1.wat", slow_module());
        scratch.write("2.wat", include_str!("../projects/serving/early.wat"));
        let keys = r#"preinitialize = "ask", frozen-imports = ["clock_time_get", "random_get", "environ_sizes_get", "fd_write", "fd_close"]"#;
        scratch.replace(
            "Cargo.toml",
            r#""2.wat""#,
            &format!(r#"{{ path = "2.wat", {keys} }}"#),
        );
    }
    let targets = "--target x86_64-unknown-linux-gnu --target aarch64-apple-darwin";
    first.succeeds(&format!("cargo wasm-native {targets}"));
    second.succeeds(&format!("mkdir deeper; mv Cargo.toml *.wat deeper; cd deeper; cargo wasm-native -j1 --target-dir ../target {targets}"));
    assert!(contents(&first, "wasm-native") == contents(&second, "deeper/wasm-native"));
    assert_eq!(first.read("Cargo.toml"), second.read("deeper/Cargo.toml"));
    let [ours, theirs] = [first, second].map(|scratch| {
        Vec::from_iter(
            ["one", "two"]
                .iter()
                .flat_map(|name| libraries(&scratch, name))
                .map(|path| fs::read(path).unwrap()),
        )
    });
    assert!(ours.len() == 4 && ours == theirs);
}

pub fn the_jobserver_gets_its_tokens_back() {
    for tokens in [0, 3] {
        let scratch = two_modules();
        let jobserver = jobserver::Client::new(tokens).unwrap();
        let mut command = scratch.command("cargo wasm-native -q");
        jobserver.configure(&mut command);
        assert!(command.status().unwrap().success());
        assert_eq!(jobserver.available().unwrap(), tokens);
    }
}
