//! Damaged modules get an error or a library, never a panic.

use std::ops::Range;

use anyhow::{Result, ensure};
use cargo_wasm_native::options::{Bounds, Options};
use fastrand::Rng;
use rayon::prelude::*;

use crate::case::Oracle;
use crate::compare::keep;
use crate::native::{self, NotCompiled, Platform};
use crate::smith;

const MUTANTS_PER_SEED: usize = 30;
/// Has what wasm-smith never writes: text, names, the legacy `try` and typed references.
const TEXT: &[u8] = include_bytes!("every_section.wat");

pub fn truncated(platform: &Platform) -> Result<()> {
    let originals = [TEXT.to_vec(), wat::parse_bytes(TEXT)?.into_owned()];
    let prefixes =
        (originals.iter()).flat_map(|file| (0..=file.len()).map(|end| file[..end].to_vec()));
    check(platform, "truncated", prefixes.collect())
}

pub fn mutated(platform: &Platform, seeds: Range<u64>) -> Result<()> {
    let binary = wat::parse_bytes(TEXT)?;
    let mutants = seeds.flat_map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let original = match seed % 4 {
            0 => TEXT.to_vec(),
            1 => binary.to_vec(),
            _ => smith::module(&mut rng, Oracle::FirstConfiguration),
        };
        (0..MUTANTS_PER_SEED).map(move |_| mutate(&mut rng, original.clone()))
    });
    check(platform, "mutated", mutants.collect())
}

fn mutate(rng: &mut Rng, mut file: Vec<u8>) -> Vec<u8> {
    for _ in 0..rng.u8(1..3) {
        let (at, other) = (rng.usize(..file.len()), rng.usize(..file.len()));
        let piece = other..file.len().min(other + rng.usize(1..9));
        match rng.u8(..8) {
            0 => file[at] = rng.u8(..),
            1 | 2 => file[at] ^= 1 << rng.u8(..8),
            3 => file[at] = file[at].wrapping_add(1),
            4 => file.swap(at, other),
            5 => drop(file.drain(piece)),
            6 => drop(file.splice(at..at, file[piece].to_vec())),
            // The largest count or size that 32 bits hold.
            _ => drop(file.splice(at..=at, [0xff, 0xff, 0xff, 0xff, 0x0f])),
        }
    }
    file
}

fn check(platform: &Platform, family: &str, files: Vec<Vec<u8>>) -> Result<()> {
    let compile = |(index, file): (usize, &Vec<u8>)| {
        let options = Options {
            bounds: [Bounds::Guard, Bounds::Explicit][index % 2],
            ..Options::default()
        };
        let cpus = &platform.cpus[index / 2 % 2..][..1];
        native::compile(file, &options, &platform.target, cpus, "damaged").map(drop)
    };
    let outcomes: Vec<_> =
        native::on_compiler_threads(|| files.par_iter().enumerate().map(compile).collect());
    let mut bugs = Vec::new();
    for (index, outcome) in outcomes.iter().enumerate() {
        if let Err(NotCompiled::Bug(bug)) = outcome {
            let file = keep(&format!("{family}-{index}"), &files[index]);
            bugs.push(format!("{}: {bug}", file.display()));
        }
    }
    ensure!(bugs.is_empty(), "{}", bugs.join("\n"));
    let compiled = outcomes.iter().flatten().count();
    println!(
        "{family}: {compiled} of {} files still compiled",
        files.len()
    );
    ensure!(
        (1..files.len()).contains(&compiled),
        "the damage must leave some files valid, and not all"
    );
    Ok(())
}
