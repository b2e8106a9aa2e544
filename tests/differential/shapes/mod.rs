//! Modules made of the shapes that the passes look for, and of their near misses.
//!
//! Every function takes two addresses `$p` and `$q` and two numbers `$x` and `$y`, and returns a
//! hash of all that it computed. The arguments favour the end of the memory and the wrap-around.

mod accesses;
mod addresses;
mod arrays;
mod control;
mod decisions;
mod frames;
mod halves;
mod kernels;
mod scalars;
mod strands;
mod vectors;

use std::ops::Range;

use cargo_wasm_native::options::{Bounds, Options};

use crate::case::{Call, Case, Oracle};
use crate::native::protocol::Value;
use crate::native::{made_up_profile, without_passes};

const END: i64 = 6 << 16;
const FUNCTIONS: usize = 6;
const CALLS_EACH: usize = 8;
/// One module in so many has a function large enough for `outline`.
const GIANT_EVERY: u64 = 40;
const SIGNATURE: &str =
    "(param $p ADDR) (param $q ADDR) (param $x i32) (param $y i64) (result i64)";
const LOCALS: &str = "(local $hash i64) (local $state i32) (local $fuel i32)
    (local $t i32) (local $u i32) (local $w i64) (local $wide_p i64) (local $f f32)
    (local $at ADDR) (local $base ADDR) (local $frame ADDR) (local $a v128) (local $b v128) (local $sum v128)";

/// Which toolchain convention a module gives evidence of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Theme {
    Plain,
    /// The stack lies at one end of the memory, so that a frame can hang over it.
    Frames {
        at_end: bool,
    },
    Halves,
    /// None, and it holds only what `widen` looks for.
    Kernels,
}

/// Writes text in which `ADDR` stands for the type of an address.
struct Writer {
    random: fastrand::Rng,
    theme: Theme,
    is_64: bool,
    shared: bool,
    /// Whether it must keep its theme's convention, and so only access memory near `$p` and `$q`.
    tame: bool,
    /// Whether it is compiled with `fast-math`.
    is_fast: bool,
    /// Whether the current shape takes its addresses from `$wide_p`.
    wide_addresses: bool,
    /// How many loops the current function has. Each has locals of its own.
    loops: usize,
}

pub fn case(seed: u64) -> Case {
    let mut random = fastrand::Rng::with_seed(seed);
    let theme = match seed % 4 {
        0 | 1 => Theme::Plain,
        2 => Theme::Frames {
            at_end: random.bool(),
        },
        _ => Theme::Halves,
    };
    themed_case(seed, theme, random)
}

pub fn kernels(seed: u64) -> Case {
    themed_case(seed, Theme::Kernels, fastrand::Rng::with_seed(seed))
}

fn themed_case(seed: u64, theme: Theme, mut random: fastrand::Rng) -> Case {
    let exact = random.u8(..5) == 0;
    let mut writer = Writer {
        theme,
        is_64: random.u8(..3) == 0,
        shared: random.u8(..8) == 0,
        tame: !matches!(theme, Theme::Plain | Theme::Kernels) && !exact,
        is_fast: theme == Theme::Kernels && seed % 4 == 3,
        wide_addresses: false,
        loops: 0,
        random,
    };
    let text = writer.module(seed % GIANT_EVERY == 1);
    let wasm = wat::parse_str(&text).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    let profile = seed.is_multiple_of(5).then(|| made_up_profile(&wasm, seed));
    let with = |bounds| Options {
        exact,
        fast_math: writer.is_fast,
        profile: profile.clone(),
        bounds,
        interruptible: seed.is_multiple_of(7),
        disable: disabled_passes(),
        ..Options::default()
    };
    let mut configurations = vec![with(Bounds::Guard), with(Bounds::Explicit)];
    if seed.is_multiple_of(3) {
        configurations.push(Options {
            mask_addresses: true,
            ..configurations[seed as usize % 2].clone()
        });
    }
    // wasmi has no shared memories.
    if writer.shared {
        configurations.insert(0, without_passes(with(Bounds::Explicit)));
    }
    Case {
        name: format!("shapes-{seed}"),
        wasm,
        calls: writer.calls(),
        observed: vec![
            "memory".into(),
            "sp".into(),
            "count".into(),
            "total".into(),
            "mode".into(),
        ],
        ignored: writer.dead_frames(),
        configurations,
        oracle: match writer.shared {
            true => Oracle::FirstConfiguration,
            false => Oracle::Wasmi,
        },
    }
}

/// `FUZZ_DISABLE=PASS,...` helps to find the pass that is at fault.
fn disabled_passes() -> std::collections::BTreeSet<String> {
    let names = std::env::var("FUZZ_DISABLE").unwrap_or_default();
    names.split_terminator(',').map(String::from).collect()
}

impl Writer {
    fn module(&mut self, has_giant: bool) -> String {
        // A small minimum keeps checks from being proved, and a small maximum proves sums.
        let (minimum, maximum) = (self.pick(&[0, 1, 6, 6]), self.pick(&[6, 8, 32768, 65536]));
        let shared = if self.shared { "shared" } else { "" };
        let name = match self.theme {
            Theme::Frames { .. } => "(export \"__stack_pointer\")",
            _ => "",
        };
        let seed = self.random.i64(..);
        let mut text = format!(
            r#"(module
            (import "host" "log" (func $log (param i32) (result i32)))
            (memory (export "memory") ADDR {minimum} {maximum} {shared})
            (global $sp (export "sp") {name} (mut ADDR) (ADDR.const 0))
            (global $count (export "count") (mut i64) (i64.const 0))
            (global $total (export "total") (mut i64) (i64.const 5))
            (global $fixed (mut i32) (i32.const 12))
            (global $mode (export "mode") (mut i32) (i32.const 0))
            (table 4 funcref) (elem (i32.const 0) $twice $log $poke)
            (func $twice (param i32) (result i32) (i32.add (local.get 0) (local.get 0)))
            (func $poke (param ADDR i32) (i32.store8 (local.get 0) (local.get 1)))
            (func $count_down (param $idle i64) (param $n i32) (param $reused i32) (param $sum i32) (result i32)
              (local.set $reused (i32.sub (local.get $n) (i32.const 1)))
              (if (i32.and (local.get $n) (i32.const 4)) (then (local.set $sum (i32.const 1))))
              (if (result i32) (local.get $n)
                (then (return_call $count_down (i64.const 0) (local.get $reused) (i32.const 0)
                  (i32.add (local.get $sum) (local.get $n))))
                (else (local.get $sum))))
            (func $unused)
            (func $set_mode (param i32) (global.set $mode (i32.rem_u (local.get 0) (i32.const 3))))
            (func (export "set_sp") (param ADDR) (global.set $sp (local.get 0)))
            (func $noise (param $at ADDR) (param $end ADDR) (local $w i64)
              (loop $next
                (local.set $w (i64.add (i64.const {seed})
                  (i64.mul (i64.rotl (local.get $w) (i64.const 23)) (i64.const 0x2545f4914f6cdd1d))))
                (i64.store (local.get $at) (local.get $w))
                (br_if $next (ADDR.ne (local.get $end)
                  (local.tee $at (ADDR.add (local.get $at) (ADDR.const 8)))))))
            (func $start
              (drop (memory.grow (ADDR.const {growth})))
              (call $noise (ADDR.const 0) (ADDR.const 16384))
              (call $noise (ADDR.const {last}) (ADDR.const {END})))
            (start $start)
            "#,
            growth = 6 - minimum,
            last = END - 4096,
        );
        if self.theme == Theme::Halves {
            text += &halves::filler();
        }
        if self.theme == Theme::Kernels {
            text += kernels::SPECIAL_VALUES;
        }
        if matches!(self.theme, Theme::Frames { .. }) {
            text += frames::CALLEES;
        }
        for number in 0..FUNCTIONS {
            self.loops = 0;
            let theme = self.theme;
            let body = match theme {
                Theme::Kernels => self.repeat(4, Self::kernel),
                _ if has_giant && number == 0 => self.giant(),
                Theme::Plain if number == 1 && self.one_in(2) => self.glue(),
                Theme::Frames { .. } if number > 0 => self.with_frame(),
                _ => self.statements(1..4, 2),
            };
            let counters =
                (0..self.loops).map(|n| format!("(local $i{n} ADDR) (local $end{n} ADDR)"));
            let counters = counters.collect::<String>()
                + &scalars::crowd_locals()
                + &kernels::locals()
                + &strands::state_locals();
            text += &format!(
                "(func (export \"f{number}\") {SIGNATURE} {LOCALS} {counters}\n{body} (local.get $hash))\n"
            );
        }
        (text + ")").replace("ADDR", self.address_type())
    }

    fn statements(&mut self, count: Range<usize>, depth: u32) -> String {
        let count = self.random.usize(count);
        self.repeat(count, |writer| writer.statement(depth))
    }

    fn statement(&mut self, depth: u32) -> String {
        let text = match self.random.u8(..28) {
            _ if self.one_in(5) => self.scalar_shape(depth),
            _ if !self.tame && self.one_in(16) => self.strands(),
            _ if !self.tame && self.one_in(8) => self.wrapping_sums(),
            24 | 25 => self.switch(),
            26 | 27 => self.retests(depth),
            0..10 if self.theme == Theme::Halves => self.half_shape(),
            0..5 if !self.tame => self.indexed_accesses(),
            5..8 if depth > 0 => self.counted_loop(depth - 1),
            8..10 if depth > 0 => self.branch(depth - 1),
            10 if self.theme == Theme::Plain => self.kernel(),
            10..13 => self.vector_shape(),
            13 => self.obstacle(),
            23 if depth > 0 => self.state_machine(),
            20.. if !self.tame => self.array_loop(),
            _ => self.neighbours(),
        };
        text + "\n"
    }

    fn calls(&mut self) -> Vec<Call> {
        let call = |export: &str, arguments| Call {
            export: export.into(),
            arguments,
        };
        let mut calls = Vec::new();
        for turn in 0..FUNCTIONS * CALLS_EACH {
            // After a few calls that find the table empty.
            if self.theme == Theme::Halves && turn == 3 {
                calls.extend((0..4).map(|part| call("fill", vec![Value::I32(part << 14)])));
            }
            if self.theme == Theme::Kernels && turn % 4 == 0 {
                calls.push(call("season", Vec::new()));
            }
            if let Theme::Frames { at_end } = self.theme {
                let top = self.stack_pointer(at_end);
                calls.push(call("set_sp", vec![self.address_value(top)]));
            }
            let p = self.pointer();
            let q = match self.one_in(3) {
                true if self.theme == Theme::Kernels => p.wrapping_add(8 * self.random.i64(-9..=9)),
                true => p.wrapping_add(self.random.i64(0..12)),
                false => self.pointer(),
            };
            let (x, y) = (self.number() as u32, self.number() as u64);
            let [p, q] = [p, q].map(|pointer| self.address_value(pointer));
            let name = format!("f{}", turn % FUNCTIONS);
            calls.push(call(&name, vec![p, q, Value::I32(x), Value::I64(y)]));
        }
        calls
    }

    fn pointer(&mut self) -> i64 {
        let stack_at_end = match self.theme {
            Theme::Frames { at_end } if self.tame => Some(at_end),
            _ => None,
        };
        // A trap ends a function, and these have several long walks.
        if self.theme == Theme::Kernels && self.random.bool() {
            return self.random.i64(2048..4096);
        }
        let reach = self.pick(&[4, 20, 70, 300]);
        let near = self.random.i64(0..reach);
        match self.random.u8(..12) {
            0..3 if stack_at_end != Some(true) => END - near,
            3 if stack_at_end != Some(false) => -near,
            4 if stack_at_end != Some(false) => near,
            5 if self.is_64 && self.one_in(2) => self.pick(&[1 << 32, 1 << 33, i64::MIN]) - near,
            _ => self.random.i64(2048..4096),
        }
    }

    fn number(&mut self) -> i64 {
        match self.random.u8(..6) {
            0 => self.random.i64(..),
            1 | 2 => self.random.i64(0..20),
            _ => self.edge(),
        }
    }

    /// Close to a power of two, or to its negative.
    fn edge(&mut self) -> i64 {
        let power = 1i64 << self.pick(&[0, 0, 4, 7, 8, 10, 15, 16, 29, 30, 31, 32, 62, 63]);
        let edge = power.wrapping_add(self.random.i64(-2..=1));
        if self.one_in(4) {
            edge.wrapping_neg()
        } else {
            edge
        }
    }

    fn address_type(&self) -> &'static str {
        if self.is_64 { "i64" } else { "i32" }
    }

    fn address_value(&self, bits: i64) -> Value {
        match self.is_64 {
            true => Value::I64(bits as u64),
            false => Value::I32(bits as u32),
        }
    }

    /// `(ADDR.operator operand (ADDR.const bits))`
    fn with_constant(&self, operator: &str, operand: &str, bits: i64) -> String {
        format!("(ADDR.{operator} {operand} {})", self.constant(bits))
    }

    fn constant(&self, bits: i64) -> String {
        let bits = if self.is_64 {
            bits
        } else {
            (bits as i32).into()
        };
        format!("(ADDR.const {bits})")
    }

    /// An `i32` as an address.
    fn to_address(&self, number: &str) -> String {
        match self.is_64 {
            true => format!("(i64.extend_i32_u {number})"),
            false => number.into(),
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }

    /// What the shape needs, or now and then a near miss.
    fn slip<T: Copy>(&mut self, right: T, wrong: &[T]) -> T {
        if self.one_in(16) {
            self.pick(wrong)
        } else {
            right
        }
    }

    fn repeat(&mut self, count: usize, mut write: impl FnMut(&mut Self) -> String) -> String {
        (0..count).map(|_| write(self)).collect()
    }
}

/// Adds a value of type `ty` to the function's hash.
fn observe(ty: &str, value: &str) -> String {
    let bits = match ty {
        "i32" => format!("(i64.extend_i32_u {value})"),
        "f32" => format!("(i64.extend_i32_u (i32.reinterpret_f32 {value}))"),
        "f64" => format!("(i64.reinterpret_f64 {value})"),
        "v128" => format!(
            "(i64.add (i64x2.extract_lane 0 (local.tee $sum {value}))
               (i64.rotl (i64x2.extract_lane 1 (local.get $sum)) (i64.const 17)))"
        ),
        _ => value.into(),
    };
    format!("(local.set $hash (i64.add {bits} (i64.mul (local.get $hash) (i64.const 1000003))))")
}
