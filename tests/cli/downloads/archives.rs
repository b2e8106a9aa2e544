//! Archives and transfers that are broken or hostile.

use serde_json::json;

use super::server::{found, integrity, redirect, reply};
use super::*;

#[track_caller]
fn is_refused(scratch: &Scratch, complaint: &str) {
    let before = scratch.files("..");
    scratch.fails(&format!("{ONLINE} add npm:thing"), complaint);
    assert_nothing_is_stored(scratch);
    assert!(scratch.files("..") == before, "after `{complaint}`");
}

pub fn a_bad_archive_leaves_nothing_behind() {
    use EntryType::*;
    let (scratch, registry) = start();
    let good = entry("package/a.wasm", Regular, &module(1));
    let after_good = |bad: Vec<u8>| gzip(&[good.clone(), bad].concat());
    let long_name = |name: &str| {
        let name = entry("././@LongLink", GNULongName, name.as_bytes());
        after_good([name, entry("short", Regular, b"x")].concat())
    };
    let absolute = scratch.path("absolute");
    let whole = after_good(vec![0; 1024]);
    let mut flipped = whole.clone();
    flipped[whole.len() - 6] ^= 1;
    // Each file is within the limit, and all together are not.
    let zeros = gzip(&entry("package/zeros", Regular, &vec![0; 8 << 20]));

    for (archive, complaint) in [
        (
            after_good(entry("package/../../../../../out", Regular, b"x")),
            "leads out of the package",
        ),
        (
            long_name(absolute.to_str().unwrap()),
            "leads out of the package",
        ),
        (
            after_good(entry("package\\..\\out", Regular, b"x")),
            "has a backslash",
        ),
        (
            after_good(entry("package/\x1b[2J", Regular, b"x")),
            "`package/\\u{1b}[2J` has a",
        ),
        (
            after_good(entry("package/up", Symlink, b"")),
            "`package/up` is a link",
        ),
        (
            after_good(entry("package/up", Link, b"")),
            "`package/up` is a link",
        ),
        (
            after_good(entry("package/pipe", Fifo, b"")),
            "neither a file nor a folder",
        ),
        (
            after_good(entry("package/a.wasm/b", Regular, b"x")),
            "both a file and a folder",
        ),
        (long_name(&"a/".repeat(100)), "lies too deep"),
        (long_name(&"a".repeat(300)), "has too long a name"),
        (
            long_name(&"a".repeat(3 << 20)),
            "a header is larger than 1 MiB",
        ),
        (
            after_good(header("package/huge", Regular, 1 << 40)),
            "would unpack to more than",
        ),
        (zeros.repeat(12), "would unpack to more than"),
        (
            after_good(header("package/cut", Regular, 100)),
            "not a whole `.tar.gz`",
        ),
        (whole[..whole.len() / 2].to_vec(), "not a whole `.tar.gz`"),
        (flipped, "not a whole `.tar.gz`"),
        (gzip(&module(1)), "not a whole `.tar.gz`"),
        (b"<html>".to_vec(), "not a whole `.tar.gz`"),
    ] {
        registry.publish("thing", "1.0.0", &archive);
        is_refused(&scratch, complaint);
    }
}

pub fn a_bad_transfer_leaves_nothing_behind() {
    let (scratch, registry) = start();
    let tarball = answering_package(1);
    let path = registry.publish("thing", "1.0.0", &tarball);
    let cut = found(&tarball).split_last().unwrap().1.to_vec();
    let endless = b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n".to_vec();
    let busy = reply("503 Service Unavailable", "", b"");
    for (reply, complaint) in [
        (cut.clone(), "broke off before the end"),
        (
            found(&answering_package(2)),
            "does not match the hash that the registry gives",
        ),
        (endless, "sends more than 1.00 GiB"),
        (busy.clone(), "answers 503"),
        (redirect(&path), "redirected more than 10 times"),
        (
            redirect("file:///dev/null"),
            "something other than an HTTP URL",
        ),
        (
            b"nonsense\r\n\r\n".to_vec(),
            "does not answer in valid HTTP",
        ),
    ] {
        registry.serve(&path, [reply]);
        is_refused(&scratch, complaint);
    }
    for (dist, complaint) in [
        (json!({ "tarball": path }), "gives no hash"),
        (
            json!({ "integrity": integrity(&tarball) }),
            "no HTTP URL for its tarball",
        ),
        (json!([1]), "something other than a registry's JSON"),
    ] {
        registry.list("thing", "1.0.0", dist);
        is_refused(&scratch, complaint);
    }

    registry.publish("thing", "1.0.0", &tarball);
    registry.serve(&path, [busy, cut, found(&tarball)]);
    scratch
        .succeeds(&format!(
            "npm_config_fetch_retries=2 {ONLINE} add npm:thing"
        ))
        .says("trying `npm:thing@1.0.0` again");
}
