//! Modules from npm and from URLs, served by the tests themselves.

pub mod archives;
pub mod commands;
pub mod contents;
mod server;
pub mod settings;

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

use self::server::{Security, Server};
use crate::scratch::{Scratch, answering, package};

/// The tool, allowed on the network. Cargo's own builds stay off it.
const ONLINE: &str = "CARGO_NET_OFFLINE=false cargo wasm-native";

/// A package `app` that declares nothing, and the registry that its `.npmrc` names.
fn start() -> (Scratch, Server) {
    let (scratch, server) = isolate(Scratch::new());
    scratch.write("Cargo.toml", package("app", ""));
    scratch.write("src/lib.rs", "");
    (scratch, server)
}

/// Keeps the downloads and settings of whoever runs the tests out of it.
fn isolate(mut scratch: Scratch) -> (Scratch, Server) {
    for (name, _) in std::env::vars() {
        let lower = name.to_lowercase();
        if lower.starts_with("npm_config_") || lower.ends_with("_proxy") {
            scratch.set(name.leak(), "");
        }
    }
    scratch.set("NODE_EXTRA_CA_CERTS", "");
    scratch.set("CARGO_HTTP_PROXY", "");
    scratch.set("XDG_CACHE_HOME", scratch.path("../cache"));
    scratch.set("npm_config_userconfig", scratch.path("../user.npmrc"));
    scratch.set("npm_config_globalconfig", scratch.path("../global.npmrc"));
    let server = Server::start(Security::Plain);
    let settings = format!("registry={}\nfetch-retries=0\n", server.url);
    scratch.write("../global.npmrc", settings);
    (scratch, server)
}

fn declare(scratch: &Scratch, line: &str) {
    let table = format!("[package.metadata.wasm-native.dependencies]\n{line}\n");
    scratch.write("Cargo.toml", package("app", &table));
}

#[track_caller]
fn assert_nothing_is_stored(scratch: &Scratch) {
    let folder = scratch.path("../cache/cargo-wasm-native/downloads");
    let left = Vec::from_iter(folder.read_dir().into_iter().flatten().flatten());
    assert!(left.is_empty(), "{left:?}");
}

fn module(answer: i32) -> Vec<u8> {
    wat::parse_str(answering(answer)).unwrap()
}

fn sha256(bytes: &[u8]) -> String {
    String::from_iter(Sha256::digest(bytes).iter().map(|it| format!("{it:02x}")))
}

/// A package whose one module gives `answer`.
fn answering_package(answer: i32) -> Vec<u8> {
    tarball(&[("lib/answer.wasm", &module(answer))])
}

fn tarball(files: &[(&str, &[u8])]) -> Vec<u8> {
    let files = [("package.json", &b"{}"[..])]
        .into_iter()
        .chain(files.iter().copied());
    let file = |(path, bytes)| entry(&format!("package/{path}"), EntryType::Regular, bytes);
    gzip(&[Vec::from_iter(files.flat_map(file)), vec![0; 1024]].concat())
}

/// With its name as it is, which the library's own writer would refuse.
fn header(name: &str, kind: EntryType, size: u64) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_link_name("..").unwrap();
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn entry(name: &str, kind: EntryType, bytes: &[u8]) -> Vec<u8> {
    let mut entry = [&header(name, kind, bytes.len() as u64), bytes].concat();
    entry.resize(entry.len().next_multiple_of(512), 0);
    entry
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
