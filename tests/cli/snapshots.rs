//! Each file in `cases/` is a test. After a comment that says what it proves, `-- PATH` starts a
//! file to write, and `$ COMMAND` a command to run, followed by all that it prints. Lines of
//! stdout start with `> `.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use libtest_mimic::Trial;
use snapbox::{Data, assert_data_eq};

use crate::cross_tools;
use crate::scratch::{CHECKOUT, HOST, Scratch};
use crate::windows::without_drive;

pub fn trials() -> Vec<Trial> {
    let cases = fs::read_dir(Path::new(CHECKOUT).join("tests/cli/cases")).unwrap();
    let mut paths: Vec<_> = cases.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let trials = paths.into_iter().map(|path| {
        Trial::test(
            format!("snapshots::{}", path.file_stem().unwrap().display()),
            move || {
                let replayed = replay(&fs::read_to_string(&path).unwrap());
                assert_data_eq!(replayed, Data::read_from(&path, None).raw());
                Ok(())
            },
        )
    });
    trials.collect()
}

/// The case's text, with what its commands print now.
fn replay(case: &str) -> String {
    let scratch = Scratch::new();
    let starts_section = |line: &&str| line.starts_with("-- ") || line.starts_with("$ ");
    let mut replayed = String::new();
    let mut lines = case.split_inclusive('\n').peekable();
    while let Some(head) = lines.next() {
        let body = String::from_iter(std::iter::from_fn(|| {
            lines.next_if(|line| !starts_section(line))
        }));
        replayed += head;
        if let Some(command) = head.strip_prefix("$ ") {
            replayed += &transcript(&scratch, command);
            continue;
        }
        if let Some(path) = head.strip_prefix("-- ") {
            scratch.write(path.trim_end(), format!("{}\n", body.trim_end()));
        }
        replayed += &body;
    }
    format!("{}\n", replayed.trim_end())
}

fn transcript(scratch: &Scratch, command: &str) -> String {
    let outcome = scratch.run(command);
    // Cargo says so whenever another test holds the lock of its package cache.
    let is_waiting = |line: &&str| line.contains("Blocking waiting for file lock on package cache");
    let lines = outcome.stderr.split_inclusive('\n');
    let mut transcript = String::from_iter(lines.filter(|line| !is_waiting(line)));
    for line in outcome.stdout.lines() {
        writeln!(transcript, "{}", format!("> {line}").trim_end()).unwrap();
    }
    match outcome.status.expect("no signal") {
        0 => {}
        status => writeln!(transcript, "[status {status}]").unwrap(),
    }
    if cross_tools::windows_host().is_some() {
        transcript = transcript
            .split_inclusive('\n')
            .map(without_drive)
            .collect();
    }
    transcript
        .replace(scratch.root.to_str().unwrap(), "[ROOT]")
        .replace(&*HOST, "[HOST]")
        + "\n"
}
