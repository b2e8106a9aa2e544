//! Every shape that a check can take at the least effort is proved.
//!
//! There a checked number is hidden from the verifier, so a parameter stands for any expression.
//! What is left to vary is the kind of memory or table, the instruction and its constants.

use anyhow::{Context, Result};
use cargo_wasm_native::abi::context::GUARD_BYTES;
use cargo_wasm_native::compiler::driver;
use rayon::prelude::*;

use crate::modules;

/// Each for 32 and for 64 bits.
const MEMORIES: &[&str] = &[
    "0 0",
    "0",
    "1",
    "1 2",
    "65536",
    "1 9 shared",
    "3 (pagesize 1)",
];

/// Around each size at which the translator or an encoding changes.
const OFFSETS: &[u64] = &[
    0,
    2047,
    1 << 16,
    GUARD_BYTES - (1 << 24) - 8,
    GUARD_BYTES - 8,
    (1 << 31) - 4,
    u32::MAX as u64,
    1 << 32,
    1 << 63,
    u64::MAX,
];

const ACCESSES: &[&str] = &[
    "(drop (i32.load8_u $m offset=# (local.get 0)))",
    "(v128.store $m offset=# (local.get 0) (v128.const i64x2 1 2))",
    "(drop (i64.atomic.rmw.xor $m offset=# (local.get 0) (i64.const 1)))",
    "(drop (memory.atomic.wait64 $m offset=# (local.get 0) (i64.const 1) (i64.const 1)))",
];

/// `@` is the type of the index. `$n` is another memory, of 32 bits.
const BULK: &[&str] = &[
    "(memory.copy $m $m (local.get 0) (local.get 1) (local.get 2))",
    "(memory.copy $m $m (local.get 0) (local.get 1) (@.const 100))",
    "(memory.copy $m $n (local.get 0) (i32.const 1) (i32.const -1))",
    "(memory.copy $n $m (i32.const -1) (local.get 0) (i32.const 0))",
    "(memory.fill $m (local.get 0) (i32.const 1) (local.get 1))",
    "(memory.fill $m (@.const -1) (i32.const 1) (@.const 3))",
];

fn with_memory(index: &str, limits: &str) -> String {
    let offsets = OFFSETS
        .iter()
        .filter(|it| index == "i64" || **it >> 32 == 0);
    let accesses = offsets
        .flat_map(|offset| (ACCESSES.iter()).map(move |it| it.replace('#', &offset.to_string())));
    let bodies = accesses.chain(BULK.iter().map(|it| it.to_string()));
    let functions = bodies.map(|body| format!("(func (param @ @ @) {body})"));
    let functions = String::from_iter(functions);
    format!("(memory $m @ {limits}) (memory $n 1) {functions}").replace('@', index)
}

/// A table that is `exported` is not constant. In the other, the entries of `$run` lie together,
/// those of `$apart` do not, `$only` has one and `$none` has none.
fn with_table(index: &str, exported: &str) -> String {
    let calls = ["$run", "$apart", "$only", "$none"].map(|ty| {
        format!(
            "(func (param @) (call_indirect (type {ty}) (local.get 0)) (return))
             (func (param @) (call_indirect (type {ty}) (@.const 99)) (return))"
        )
    });
    let jumps = [0, 1, 130, 5000].map(|entries| {
        let depths = "0 1 ".repeat(entries);
        format!("(func (param i32) (block (block (br_table {depths} 0 (local.get 0))) (call $a)))")
    });
    let entries = match exported {
        "" => "",
        _ => "(func (param @ @) (table.set (local.get 0) (table.get (local.get 1))))",
    };
    let text = format!(
        "(type $run (func)) (type $apart (func (result i32)))
         (type $only (func (result i64))) (type $none (func (result f32)))
         (table {exported} @ 7 funcref) (elem (@.const 1) $c $a $b $d $e)
         (func $a) (func $b) (func $c (type $apart) unreachable) (func $d (type $apart) unreachable)
         (func $e (type $only) unreachable)
         (func (call_ref $run (ref.null $run)))
         {} {} {entries}",
        calls.concat(),
        jumps.concat()
    );
    text.replace('@', index)
}

pub fn run() -> Result<()> {
    let mut texts = Vec::new();
    for index in ["i32", "i64"] {
        texts.extend(MEMORIES.iter().map(|limits| with_memory(index, limits)));
        texts.extend(["", "(export \"t\")"].map(|exported| with_table(index, exported)));
    }
    let configurations = modules::configurations(
        "default masks explicit,interruptible,instrument explicit,masks aarch64,instrument \
         aarch64,masks aarch64,explicit aarch64,explicit,masks",
    );
    texts.par_iter().try_for_each(|text| {
        let bytes = wat::parse_str(text)?;
        configurations.iter().try_for_each(|configuration| {
            let configuration = format!("{configuration},plainest,keep-all");
            let compiled = modules::with_request(&bytes, &configuration, |request| {
                driver::compile(request, &|_| {})
                    .inspect_err(|_| crate::survey::explain("", request))
            });
            let (first, _) = text.split_once(')').expect("it has a field");
            compiled?
                .map(drop)
                .with_context(|| format!("{first}), with {configuration}"))
        })
    })
}
