//! Modules that each stress one dimension of the compiler. Each exports `run`.
//!
//! Instructions stay flat, since text parsers recurse on folded ones.

use std::ops::Range;

pub struct Shape {
    pub name: &'static str,
    /// About the most that real modules bring.
    pub usual: u32,
    generate: fn(u32) -> (u32, String),
}

#[rustfmt::skip]
pub const SHAPES: &[Shape] = &[
    Shape { name: "straight", usual: 31_000, generate: straight },
    Shape { name: "loops", usual: 12_000, generate: loops },
    Shape { name: "nested-blocks", usual: 3_289, generate: nested_blocks },
    Shape { name: "nested-loops", usual: 3_289, generate: nested_loops },
    Shape { name: "dispatch", usual: 5_490, generate: dispatch },
    Shape { name: "live-locals", usual: 658, generate: live_locals },
    Shape { name: "call-chain", usual: 46_473, generate: call_chain },
    Shape { name: "exports", usual: 8_560, generate: exports },
    Shape { name: "data-segments", usual: 10_000, generate: data_segments },
    Shape { name: "big-data", usual: 10_000_000, generate: big_data },
    Shape { name: "elements", usual: 46_473, generate: elements },
];

/// Read from an exported mutable global, so that `run` cannot fold to a constant.
const SEED: u32 = 7;

impl Shape {
    /// What `run` returns, and the module's text.
    pub fn module(&self, size: u32) -> (u32, String) {
        let (value, fields) = (self.generate)(size);
        let seed = format!("(global $seed (export \"seed\") (mut i32) (i32.const {SEED}))");
        (value, format!("(module {seed}\n{fields})"))
    }
}

fn mix(x: u32, key: u32) -> u32 {
    x.rotate_left(5).wrapping_add(key)
}

fn fold(keys: impl IntoIterator<Item = u32>) -> u32 {
    keys.into_iter().fold(SEED, mix)
}

fn each(keys: impl Iterator<Item = u32>, line: impl Fn(u32) -> String) -> String {
    keys.map(|key| line(key) + "\n").collect()
}

/// The twin of [`mix`].
fn step(local: &str, key: &str) -> String {
    format!("local.get {local} i32.const 5 i32.rotl {key} i32.add local.set {local}")
}

fn add(key: u32) -> String {
    step("$x", &format!("i32.const {key}"))
}

/// Increments `$i`, and pushes whether it is still below `to`.
fn count(to: &str) -> String {
    format!("local.get $i i32.const 1 i32.add local.tee $i {to} i32.lt_u")
}

/// Exports `body`, with `live` further locals set before it and read after it.
fn run(body: &str, live: u32) -> String {
    let names = each(0..live, |v| format!("(local $v{v} i32)"));
    let sets = each(0..live, |v| {
        format!("local.get $x i32.const {v} i32.xor local.set $v{v}")
    });
    let reads = each(0..live, |v| step("$x", &format!("local.get $v{v}")));
    format!(
        "(func (export \"run\") (result i32) (local $x i32) (local $i i32)\n{names}\
         global.get $seed local.set $x\n{sets}{body}\n{reads}local.get $x)\n"
    )
}

fn initial_values(locals: Range<u32>) -> Vec<u32> {
    locals.map(|v| SEED ^ v).collect()
}

fn func(head: &str, body: &str) -> String {
    format!("(func {head} (param $x i32) (param $i i32) (result i32) {body} local.get $x)")
}

fn straight(n: u32) -> (u32, String) {
    (fold(0..n), run(&each(0..n, add), 0))
}

fn loops(n: u32) -> (u32, String) {
    let again = count("global.get $seed");
    let body = each(0..n, |k| {
        format!(
            "i32.const 0 local.set $i loop {} {again} br_if 0 end",
            add(k)
        )
    });
    (fold((0..n).flat_map(|k| [k; SEED as usize])), run(&body, 0))
}

/// Each level can be left early, and the middle one is.
fn nested_blocks(n: u32) -> (u32, String) {
    let down = each(0..n, |k| {
        let leaves_at = (SEED + k).wrapping_sub(n / 2);
        format!(
            "block {} global.get $seed i32.const {leaves_at} i32.eq br_if 0",
            add(k)
        )
    });
    let up = each((0..n).rev(), |k| format!("end {}", add(k)));
    (
        fold((0..=n / 2).chain((0..=n / 2).rev())),
        run(&(down + &up), 0),
    )
}

/// The loops share a counter, so only the innermost one repeats.
fn nested_loops(n: u32) -> (u32, String) {
    let down = each(0..n, |k| format!("loop {}", add(k)));
    let up = each(0..n, |_| count("global.get $seed") + " br_if 0 end");
    (
        fold((0..n).chain([n - 1; SEED as usize - 1])),
        run(&(down + &up), 0),
    )
}

/// As in Go's output: an arm sets the next arm's number, then jumps to the table or falls through.
fn dispatch(n: u32) -> (u32, String) {
    const LIVE: u32 = 64;
    let (mut x, mut values) = (SEED, initial_values(0..LIVE));
    for k in 0..n {
        x = mix(values[(k % LIVE) as usize], x);
        values[(k % LIVE) as usize] = x;
    }
    let (blocks, labels) = ("block\n".repeat(n as usize), each(0..=n, |k| k.to_string()));
    let arms = each(0..n, |k| {
        let (v, next, top) = (format!("$v{}", k % LIVE), k + 1, n - k);
        let update = step(&v, "local.get $x");
        format!(
            "end {update} local.get {v} local.tee $x i32.const {next} local.set $i i32.const 1 i32.and br_if {top}"
        )
    });
    let body = format!("loop block {blocks} local.get $i br_table {labels} {arms} end end");
    (values.into_iter().fold(x, mix), run(&body, LIVE))
}

/// Four branches for each of the locals.
fn live_locals(n: u32) -> (u32, String) {
    let (mut x, mut values) = (SEED, initial_values(0..n));
    for k in 0..4 * n {
        x = mix(x, k);
        if x & 1 == 1 {
            values[(k % n) as usize] = mix(values[(k % n) as usize], x);
        }
    }
    let body = each(0..4 * n, |k| {
        let update = step(&format!("$v{}", k % n), "local.get $x");
        format!(
            "{} local.get $x i32.const 1 i32.and if {update} end",
            add(k)
        )
    });
    (values.into_iter().fold(x, mix), run(&body, n))
}

/// Each function calls the next, and `run` walks the chain in stretches that fit the stack.
fn call_chain(n: u32) -> (u32, String) {
    const STRETCH: usize = 1000;
    let deeper = count(&format!("i32.const {STRETCH}"));
    let functions = each(0..n, |k| {
        let onward = format!(
            "{deeper} if local.get $x local.get $i call $f{} local.set $x end",
            k + 1
        );
        func(
            &format!("$f{k}"),
            &format!("{} {}", add(k), if k + 1 < n { &onward } else { "" }),
        )
    });
    let calls = each((0..n).step_by(STRETCH), |k| {
        format!("local.get $x i32.const 0 call $f{k} local.set $x")
    });
    (fold(0..n), functions + &run(&calls, 0))
}

fn exports(n: u32) -> (u32, String) {
    let functions = each(0..n, |k| func(&format!("(export \"f{k}\")"), &add(k)));
    let call = format!("local.get $x i32.const 0 call {} local.set $x", n - 1);
    (mix(SEED, n - 1), functions + &run(&call, 0))
}

/// Runs `body` for each `$i` below `n`.
fn repeat(body: &str, n: usize) -> String {
    run(
        &format!(
            "loop {body} {} br_if 0 end",
            count(&format!("i32.const {n}"))
        ),
        0,
    )
}

fn memory(image: &str, segments: &str) -> (u32, String) {
    let read = repeat(&step("$x", "local.get $i i32.load8_u"), image.len());
    let pages = image.len() / 65536 + 1;
    (
        fold(image.bytes().map(u32::from)),
        format!("(memory {pages})\n{segments}{read}"),
    )
}

fn data_segments(n: u32) -> (u32, String) {
    let image: String = (0..n)
        .map(|k| format!("{k:016x}") + &"\0".repeat(16))
        .collect();
    memory(
        &image,
        &each(0..n, |k| {
            format!("(data (i32.const {}) \"{k:016x}\")", 32 * k)
        }),
    )
}

fn big_data(n: u32) -> (u32, String) {
    let digits: String = (0..20_000).map(|k| k.to_string()).collect();
    let image: String = digits.chars().cycle().take(n as usize).collect();
    memory(&image, &format!("(data (i32.const 0) \"{image}\")\n"))
}

fn elements(n: u32) -> (u32, String) {
    const TARGETS: u32 = 251;
    let entries = each(0..n, |k| (k % TARGETS).to_string());
    let functions = each(0..TARGETS, |k| func("", &add(k)));
    let call = "local.get $x i32.const 0 local.get $i call_indirect (param i32 i32) (result i32) local.set $x";
    let table = format!("(table {n} funcref) (elem (i32.const 0) func {entries})");
    (
        fold((0..n).map(|k| k % TARGETS)),
        table + &functions + &repeat(call, n as usize),
    )
}
