//! Each command, with a module that is downloaded.

use super::server::{found, redirect};
use super::*;
use crate::scratch::printing;

pub fn a_package_is_added_built_vendored_and_removed() {
    let (scratch, registry) = isolate(Scratch::building());
    let tarball = answering_package(7);
    registry.publish("@team/from-npm", "1.0.0", &tarball);
    scratch.write("Cargo.toml", package("npm-user", ""));
    scratch.write("src/main.rs", printing("from_npm"));

    scratch
        .succeeds(&format!("{ONLINE} add npm:@team/from-npm"))
        .says("Downloading npm:@team/from-npm@1.0.0");
    let hash = sha256(&tarball);
    let line = format!(r#"from-npm = {{ npm = "@team/from-npm@1.0.0", sha256 = "{hash}" }}"#);
    assert!(scratch.read("Cargo.toml").contains(&line));
    assert_eq!(registry.requests().len(), 2);
    scratch.prints("cargo wasm-native run", "7");
    let listed = scratch.succeeds("cargo wasm-native list").stdout;
    assert!(listed.contains("npm:@team/from-npm@1.0.0/lib/answer.wasm"));

    scratch
        .succeeds("cargo wasm-native clean --downloads")
        .says("Removed 1 download");
    assert_nothing_is_stored(&scratch);
    scratch
        .fails("cargo build", "a build script never uses the network")
        .says("run `cargo wasm-native fetch` in");
    assert_eq!(registry.requests().len(), 0);
    scratch.succeeds(&format!("{ONLINE} fetch"));
    scratch.prints("cargo run", "7");

    // A vendored crate needs no download, until its declaration changes.
    scratch.succeeds("cargo wasm-native vendor; cargo wasm-native clean --downloads");
    assert!(
        !scratch
            .read("wasm-native/from-npm/lib/index.txt")
            .contains("cache")
    );
    scratch.prints("cargo run", "7");
    scratch.replace("Cargo.toml", "from-npm@1.0.0", "from-npm@1.0.1");
    scratch.fails(
        "cargo build",
        "`npm:@team/from-npm@1.0.1` is not downloaded",
    );

    scratch.succeeds("cargo wasm-native remove from-npm");
    assert!(!scratch.read("Cargo.toml").contains("from-npm"));
}

pub fn add_finds_pins_and_changes_the_version() {
    let (scratch, registry) = start();
    for (answer, version) in [(1, "1.2.0"), (2, "1.3.0"), (3, "3.0.0-rc.1"), (4, "2.0.0")] {
        registry.publish("thing", version, &answering_package(answer));
    }
    declare(
        &scratch,
        r#"thing = { npm = "thing@1.2.0", exact = true } # why"#,
    );
    for (asked, version, answer) in [
        ("", "2.0.0", 4),
        ("@^1", "1.3.0", 2),
        ("@1.2.0", "1.2.0", 1),
    ] {
        scratch.succeeds(&format!("{ONLINE} add 'npm:thing{asked}'"));
        let hash = sha256(&answering_package(answer));
        let line =
            format!(r#"{{ npm = "thing@{version}", exact = true, sha256 = "{hash}" }} # why"#);
        let manifest = scratch.read("Cargo.toml");
        assert!(manifest.contains(&line), "{manifest}");
    }
    let before = scratch.read("Cargo.toml");
    scratch
        .fails(
            &format!("{ONLINE} add npm:thing@4"),
            "has no version `4` of `thing`",
        )
        .says("3.0.0-rc.1, 2.0.0, 1.3.0");
    scratch.fails(&format!("{ONLINE} add npm:thong"), "answers 404 Not Found");
    scratch.fails(
        &format!("{ONLINE} add npm:thing --locked"),
        "`--locked` was passed",
    );
    assert_eq!(scratch.read("Cargo.toml"), before);
}

pub fn the_network_is_used_once_and_never_offline() {
    let (scratch, registry) = start();
    registry.publish("thing", "1.0.0", &answering_package(1));
    declare(&scratch, r#"thing = { npm = "thing@1.0.0" }"#);
    for flag in ["--offline", "--frozen", "--config net.offline=true"] {
        scratch
            .fails(
                &format!("{ONLINE} {flag}"),
                "`npm:thing@1.0.0` is not downloaded",
            )
            .says("Cargo.toml:6");
    }
    scratch.fails("cargo wasm-native add npm:other", "while offline");
    assert_eq!(registry.requests().len(), 0);

    scratch.succeeds(ONLINE);
    scratch.succeeds(&format!(
        "cargo wasm-native clean --downloads; {ONLINE} --locked"
    ));
    scratch.succeeds(&format!(
        "cargo wasm-native clean --downloads; {ONLINE} --check"
    ));
    assert_eq!(registry.requests().len(), 6);
    scratch.succeeds(&format!(
        "rm -r target; {ONLINE}; cargo wasm-native --frozen"
    ));
    scratch.succeeds("cd ..; cargo wasm-native inspect npm:thing@1.0.0");
    assert_eq!(registry.requests().len(), 0);

    scratch.succeeds(
        "for f in ../cache/*/downloads/*/files/package/lib/*.wasm; do echo >> \"$f\"; done",
    );
    scratch.fails(
        "cargo wasm-native",
        "the cached copy of `npm:thing@1.0.0` is damaged",
    );
    scratch.succeeds(&format!("{ONLINE}; cargo wasm-native"));

    let many =
        format!("for i in 1 2 3 4; do {ONLINE} inspect npm:thing > $i.txt & done; wait; cat ?.txt");
    let shown = scratch.succeeds(&format!("cargo wasm-native clean --downloads; {many}"));
    assert_eq!(
        shown
            .stdout
            .matches("npm:thing@1.0.0/lib/answer.wasm")
            .count(),
        4
    );
}

pub fn a_hash_pins_the_download_or_its_module() {
    let (scratch, registry) = start();
    let tarball = answering_package(1);
    registry.publish("thing", "1.0.0", &tarball);
    registry.publish("thing", "2.0.0", &answering_package(2));
    let pin = |version: &str, hash: &str| {
        declare(
            &scratch,
            &format!(r#"thing = {{ npm = "thing@{version}", sha256 = "{hash}" }}"#),
        );
    };
    pin("1.0.0", &"0".repeat(64));
    scratch
        .fails(ONLINE, "does not match its `sha256`")
        .says(&sha256(&tarball));
    assert_nothing_is_stored(&scratch);
    for hash in [sha256(&tarball), sha256(&module(1))] {
        pin("1.0.0", &hash);
        scratch.succeeds(ONLINE);
        // The old version's files must not answer for the new one.
        pin("2.0.0", &hash);
        scratch.fails(ONLINE, "`npm:thing@2.0.0` does not match its `sha256`");
    }

    // Without a hash, what one registry has sent does not answer for another.
    let other = Server::start(Security::Plain);
    let elsewhere = format!("npm_config_registry={} cargo wasm-native", other.url);
    declare(&scratch, r#"thing = { npm = "thing@1.0.0" }"#);
    scratch.fails(&elsewhere, "is not downloaded");
    pin("1.0.0", &sha256(&tarball));
    scratch.succeeds(&elsewhere);
}

pub fn a_url_is_pinned_by_its_hash() {
    let (scratch, server) = start();
    server.serve("/v1/tool.wasm?sig=secret", [redirect("../blobs/1")]);
    server.serve("/v1/../blobs/1", [found(&module(1))]);
    let url = format!("{}/v1/tool.wasm?sig=secret", server.url);
    scratch
        .succeeds(&format!("{ONLINE} add '{url}'"))
        .omits("secret");
    let line = format!(
        r#"tool = {{ url = "{url}", sha256 = "{}" }}"#,
        sha256(&module(1))
    );
    assert!(scratch.read("Cargo.toml").contains(&line));

    server.serve("/v1/../blobs/1", [found(&module(2))]);
    scratch.succeeds(ONLINE);
    scratch.fails(
        &format!("cargo wasm-native clean --downloads; {ONLINE}"),
        "does not match its `sha256`",
    );
    assert_nothing_is_stored(&scratch);
    scratch.fails(
        &format!("{ONLINE} add '{url}'"),
        "does not match its `sha256`",
    );

    declare(&scratch, "");
    let files = [
        entry("a.wasm", EntryType::Regular, &module(3)),
        entry("b.wasm", EntryType::Regular, &module(4)),
    ];
    server.serve("/both.tar.gz", [found(&gzip(&files.concat()))]);
    scratch.succeeds(&format!(
        "{ONLINE} add '{}/both.tar.gz#b.wasm' --name b",
        server.url
    ));
    let listed = scratch.succeeds("cargo wasm-native list --message-format json");
    assert!(listed.stdout.contains(&sha256(&module(4))));

    server.serve("/page.wasm", [found(b"<!doctype html>")]);
    scratch.fails(
        &format!("{ONLINE} add {}/page.wasm", server.url),
        "/page.wasm`: the file is an HTML",
    );
}
