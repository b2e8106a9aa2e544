//! Loops and straight runs of like vector expressions, which `widen` pairs.

use super::{Writer, observe};

/// Bytes that are -128, and floats that are NaNs, among the noise that the pointers lead to.
pub const SPECIAL_VALUES: &str = "
    (func (export \"season\")
      (memory.fill (ADDR.const 2200) (i32.const 0x80) (ADDR.const 400))
      (memory.fill (ADDR.const 3000) (i32.const 0xff) (ADDR.const 70))
      (memory.fill (ADDR.const 3200) (i32.const 0x3f) (ADDR.const 300))
      (memory.fill (ADDR.const 3600) (i32.const 0x7f) (ADDR.const 60))
      (memory.fill (ADDR.const 3700) (i32.const 0) (ADDR.const 90)))";

const INTEGER_UNARY: &str = "v128.not i8x16.abs i16x8.abs i32x4.abs i8x16.neg i16x8.neg i32x4.neg
    i64x2.neg i8x16.popcnt i16x8.extend_low_i8x16_s i16x8.extend_high_i8x16_s
    i16x8.extend_low_i8x16_u i16x8.extend_high_i8x16_u i32x4.extend_low_i16x8_s
    i32x4.extend_high_i16x8_s i32x4.extend_low_i16x8_u i32x4.extend_high_i16x8_u
    i64x2.extend_low_i32x4_s i64x2.extend_high_i32x4_u i16x8.extadd_pairwise_i8x16_s
    i16x8.extadd_pairwise_i8x16_u i32x4.extadd_pairwise_i16x8_s i32x4.extadd_pairwise_i16x8_u";
const INTEGER_BINARY: &str = "v128.and v128.or v128.xor v128.andnot i8x16.add i16x8.add i16x8.add
    i32x4.add i32x4.add i32x4.add i64x2.add i8x16.sub i16x8.sub i32x4.sub i64x2.sub i16x8.mul
    i32x4.mul i64x2.mul i8x16.add_sat_s i16x8.add_sat_s i8x16.add_sat_u i16x8.add_sat_u
    i8x16.sub_sat_s i16x8.sub_sat_s i8x16.sub_sat_u i16x8.sub_sat_u i8x16.avgr_u i16x8.avgr_u
    i8x16.min_s i16x8.min_s i32x4.min_s i8x16.min_u i16x8.min_u i32x4.min_u i8x16.max_s
    i16x8.max_s i32x4.max_s i8x16.max_u i16x8.max_u i32x4.max_u i8x16.eq i16x8.ne i32x4.eq i64x2.ne
    i8x16.lt_s i16x8.gt_s i32x4.le_s i64x2.ge_s i8x16.lt_u i16x8.gt_u i32x4.le_u i8x16.ge_u
    i8x16.narrow_i16x8_s i8x16.narrow_i16x8_u i16x8.narrow_i32x4_s i16x8.narrow_i32x4_u
    i32x4.dot_i16x8_s i32x4.dot_i16x8_s i16x8.q15mulr_sat_s i8x16.swizzle i16x8.extmul_low_i8x16_s
    i16x8.extmul_high_i8x16_u i32x4.extmul_low_i16x8_s i32x4.extmul_high_i16x8_s
    i32x4.extmul_low_i16x8_u i32x4.extmul_high_i16x8_u i64x2.extmul_low_i32x4_u
    i64x2.extmul_high_i32x4_s";
const FLOAT_UNARY: &str = "abs neg sqrt ceil floor trunc nearest";
const FLOAT_BINARY: &str = "add add sub mul mul div min max pmin pmax";
const INTEGERS: [&str; 4] = ["i8x16", "i16x8", "i32x4", "i64x2"];
const LOADS: [(&str, i64); 9] = [
    ("load8x8_s", 8),
    ("load8x8_u", 8),
    ("load16x4_s", 8),
    ("load32x2_u", 8),
    ("load64_zero", 8),
    ("load8_splat", 1),
    ("load16_splat", 2),
    ("load32_splat", 4),
    ("load64_splat", 8),
];

/// The text of each of the like expressions.
type Copies = Vec<String>;

fn apply<const N: usize>(operator: &str, operands: [&Copies; N]) -> Copies {
    let text = |copy: usize| operands.map(|it| it[copy].as_str()).join(" ");
    Vec::from_iter((0..operands[0].len()).map(|copy| format!("({operator} {})", text(copy))))
}

/// Which of two NaNs an operation gives is open, so only a NaN's presence may reach an integer.
/// With `fast-math` so is the sign of a zero.
fn settled(shape: &str, floats: &Copies, is_fast: bool) -> Copies {
    if is_fast {
        return apply(&format!("{shape}.add (v128.const i64x2 0 0)"), [floats]);
    }
    let settle = |it| {
        format!("(v128.and (local.tee $sum {it}) ({shape}.eq (local.get $sum) (local.get $sum)))")
    };
    floats.iter().map(settle).collect()
}

impl Writer {
    pub(super) fn kernel(&mut self) -> String {
        let copies = self.pick(&[1, 1, 2, 2, 2, 3, 4, 4, 8]);
        let setup = "(local.set $a (i64x2.splat (local.get $y)))
            (local.set $b (i32x4.replace_lane 2 (local.get $a) (local.get $x)))
            (local.set $at (local.get $p)) (local.set $frame (local.get $q))";
        let (body, results) = match self.random.u8(..5) {
            0 | 1 => (self.stores(copies), String::new()),
            2 => {
                let (sums, results) = self.sums(copies);
                (sums + &self.stores(copies), results)
            }
            _ => self.sums(copies),
        };
        let pause = match self.random.u8(..16) {
            0 => "(drop (call $log (local.get $t)))".into(),
            1 | 2 => self.rare_exit(),
            3 | 4 => self.word_dot(),
            _ => String::new(),
        };
        let body = match self.one_in(5) {
            true => format!("{body} {pause} {body}"),
            false => self.kernel_loop(&(body + &pause), 16 * copies as i64),
        };
        let ends =
            ["$at", "$frame"].map(|it| observe(self.address_type(), &format!("(local.get {it})")));
        format!(
            "{setup} {body} {results} {}",
            ends[..self.random.usize(..3)].concat()
        )
    }

    /// A cold path, which a walk takes at its start, on its way or never.
    fn rare_exit(&mut self) -> String {
        let [at, frame] = ["$at", "$frame"].map(|it| match self.is_64 {
            true => format!("(local.get {it})"),
            false => format!("(i64.extend_i32_u (local.get {it}))"),
        });
        let (test, moving, bound) = match self.random.u8(..3) {
            0 => (self.word("gt_u ge_u gt_s"), at, self.random.i64(3500..5000)),
            1 => (
                self.word("lt_u le_u eq"),
                frame,
                self.random.i64(1800..2400),
            ),
            _ => (
                "le_u",
                format!("(i64.sub {at} {frame})"),
                self.random.i64(0..64),
            ),
        };
        format!(
            "(if (i64.{test} {moving} (i64.const {bound}))
               (then (drop (call $log (local.get $t))) (unreachable)))"
        )
    }

    /// Scalar products of 16-bit neighbours.
    fn word_dot(&mut self) -> String {
        let (count, together) = (self.pick(&[8, 8, 16, 10]), self.pick(&[1, 2]));
        let (load, apart) = (
            self.slip("i32.load16_s", &["i32.load16_u"]),
            self.slip(2, &[4]),
        );
        let words = apply(load, [&self.places("$at", count, apart)]);
        let loaded = apply("i32.load16_s", [&self.places("$frame", count, 2)]);
        let is_loaded = together == 1 && self.random.bool();
        let products = words.chunks(together).zip(loaded).map(|(words, loaded)| {
            let (shift, mask) = (
                8 * self.slip(1, &[0]) * self.random.u8(..8),
                self.pick(&[255, 63, 255]),
            );
            let shifted = match self.random.bool() {
                true => format!("(i32.shr_u (local.get $x) (i32.const {shift}))"),
                false => format!("(i32.wrap_i64 (i64.shr_u (local.get $y) (i64.const {shift})))"),
            };
            let field = format!("(i32.and {shifted} (i32.const {mask}))");
            let factor = if is_loaded { loaded } else { field };
            format!(
                "{} {} {factor} i32.mul i32.add ",
                words.concat(),
                "i32.add ".repeat(words.len() - 1)
            )
        });
        let sum = format!(
            "(block (result i32) (local.get $t) {})",
            products.collect::<String>()
        );
        observe("i32", &sum)
    }

    /// Runs 1 to 32 times, and walks `$at` and `$frame`.
    fn kernel_loop(&mut self, body: &str, stride: i64) -> String {
        let [first, second] = [(); 2].map(|()| match self.random.u8(..8) {
            0 => stride + 2,
            1 => self.pick(&[0, -stride, stride / 2, 3 * stride]),
            _ => stride,
        });
        let advance = [("$at", first), ("$frame", second)].map(|(local, by)| {
            let next = self.with_constant("add", &format!("(local.get {local})"), by);
            format!("(local.set {local} {next})")
        });
        let step = self.pick(&[1, 1, 2, 3, 16]);
        let turns = "(i32.add (i32.and (local.get $x) (i32.const 31)) (i32.const 1))";
        let end = match self.one_in(5) {
            true => format!("(i32.const {})", step * self.random.i32(1..10)),
            false => format!("(i32.mul {turns} (i32.const {step}))"),
        };
        let stepped = |by: i32| format!("(local.tee $t (i32.add (local.get $t) (i32.const {by})))");
        let (start, repeats) = match self.random.u8(..4) {
            0 => (format!("(local.set $t {end})"), stepped(-step)),
            kind => {
                let test = if kind == 1 {
                    "ne"
                } else {
                    self.pick(&["lt_u", "lt_s", "le_s"])
                };
                let short = if kind == 1 {
                    0
                } else {
                    self.random.i32(0..step)
                };
                let bound = format!("(local.set $u (i32.sub {end} (i32.const {short})))");
                let start = format!("(local.set $t (i32.const 0)) {bound}");
                (
                    start,
                    format!("(i32.{test} {} (local.get $u))", stepped(step)),
                )
            }
        };
        let count = if self.one_in(3) {
            observe("i32", "(local.get $t)")
        } else {
            String::new()
        };
        format!(
            "{start} (loop $next {body} {} (br_if $next {repeats})) {count}",
            advance.concat()
        )
    }

    fn stores(&mut self, copies: usize) -> String {
        let (depth, target) = (
            self.random.u32(1..4),
            self.pick(&["$frame", "$frame", "$at"]),
        );
        let (values, places) = (
            self.integers(copies, depth),
            self.places(target, copies, 16),
        );
        let mut order = Vec::from_iter(0..copies);
        if self.one_in(3) {
            order.reverse();
        }
        // With its value in a local, a store can come after the next one's loads.
        let is_late = copies <= 4 && self.random.bool();
        let (mut computed, mut stored) = (String::new(), String::new());
        for copy in order {
            let mut value = values[copy].clone();
            if is_late {
                computed += &format!("(local.set $late{copy} {value})");
                value = format!("(local.get $late{copy})");
            }
            stored += &format!("(v128.store {} {value})", places[copy]);
        }
        computed + &stored
    }

    /// The statements in the loop, and those that observe the sums afterwards.
    fn sums(&mut self, copies: usize) -> (String, String) {
        let depth = self.random.u32(0..3);
        let (shape, operator, addends) = match self.random.u8(..8) {
            0 | 1 => ("i32x4", "add", self.dots(copies)),
            2 | 3 if !self.is_fast => {
                let dots = apply("f32x4.convert_i32x4_s", [&self.dots(copies)]);
                (
                    "f32x4",
                    "add",
                    apply("f32x4.mul", [&dots, &self.scales(copies)]),
                )
            }
            2..6 => {
                let shape = self.pick(&["f32x4", "f64x2"]);
                let others: &[_] = if self.is_fast {
                    &["sub"]
                } else {
                    &["max", "mul"]
                };
                (
                    shape,
                    self.slip("add", others),
                    self.floats(shape, copies, depth),
                )
            }
            _ => (
                self.pick(&INTEGERS),
                self.slip("add", &["sub"]),
                self.integers(copies, depth),
            ),
        };
        let count = self.pick(&[1, 2, copies]).min(copies);
        let add = |(copy, addend)| {
            let sum = format!("$sum{}", copy % count);
            format!("(local.set {sum} ({shape}.{operator} (local.get {sum}) {addend}))")
        };
        let mut body = String::from_iter(addends.iter().enumerate().map(add));
        let mut sums = Vec::from_iter((0..count).map(|it| format!("(local.get $sum{it})")));
        if shape.starts_with('f') {
            sums = settled(shape, &sums, self.is_fast);
        } else if self.one_in(10) {
            body += &observe("v128", &sums[0]);
        }
        let first = if self.is_fast {
            "(v128.const i64x2 0 0)"
        } else {
            "(local.get $b)"
        };
        let reset = (0..count).map(|it| format!("(local.set $sum{it} {first})"));
        let results = sums.iter().map(|it| observe("v128", it));
        (body, results.chain(reset).collect())
    }

    /// Dot products of bytes, as quantised kernels take them.
    fn dots(&mut self, copies: usize) -> Copies {
        let parts = self.pick(&[1, 2]);
        let [mut x, y] = ["$at", "$frame"].map(|it| self.loads(it, "load", copies * parts, 16));
        let constant = |byte| vec![format!("(i8x16.splat (i32.const {byte}))"); copies * parts];
        if self.random.bool() {
            x = apply("v128.and", [&x, &constant(self.pick(&[15, 15, 63, 127]))]);
        }
        if self.one_in(4) {
            x = apply("i8x16.sub", [&x, &constant(8)]);
        }
        let outer = self.pick(&[None, None, Some("low"), Some("high")]);
        let dot = |copy: usize| {
            let half = |half| {
                let [x, y] =
                    [0, 1].map(|it| format!("(i16x8.extend_{half}_i8x16_s (local.get $late{it}))"));
                match outer {
                    Some(outer) => format!("(i32x4.extend_{outer}_i16x8_s (i16x8.mul {x} {y}))"),
                    None => format!("(i32x4.dot_i16x8_s {x} {y})"),
                }
            };
            let (x, y, halves) = (&x[copy], &y[copy], half("low") + &half("high"));
            format!(
                "(block (result v128) (local.set $late0 {x}) (local.set $late1 {y}) (i32x4.add {halves}))"
            )
        };
        let whole = |copy: usize| match parts {
            1 => dot(copy),
            _ => format!("(i32x4.add {} {})", dot(2 * copy), dot(2 * copy + 1)),
        };
        let dots = Vec::from_iter((0..copies).map(whole));
        if self.one_in(3) {
            let places = self.places("$at", copies, 1);
            let load = self.pick(&["i32.load8_u", "i32.load8_s", "i32.load"]);
            return apply(
                "i32x4.mul",
                [&dots, &apply("i32x4.splat", [&apply(load, [&places])])],
            );
        }
        dots
    }

    fn scales(&mut self, copies: usize) -> Copies {
        let [x, y] = ["$at", "$frame"].map(|it| apply("f32.load", [&self.places(it, copies, 4)]));
        apply("f32x4.splat", [&apply("f32.mul", [&x, &y])])
    }

    fn integers(&mut self, copies: usize, depth: u32) -> Copies {
        let Some(depth) = depth.checked_sub(1) else {
            return self.leaves(copies);
        };
        let x = self.integers(copies, depth);
        let mut result = match self.random.u8(..14) {
            0..2 => apply(self.word(INTEGER_UNARY), [&x]),
            2 => self.shifts(&x),
            3 => {
                let y = self.integers(copies, depth);
                let pattern = self.shuffle_pattern();
                let mut same = apply(&format!("i8x16.shuffle {pattern}"), [&x, &y]);
                if self.one_in(4) {
                    same[0] = format!(
                        "(i8x16.shuffle {} {} {})",
                        self.shuffle_pattern(),
                        x[0],
                        y[0]
                    );
                }
                same
            }
            4 => apply(
                "v128.bitselect",
                [&x, &self.leaves(copies), &self.leaves(copies)],
            ),
            5 | 6 => {
                let shape = self.pick(&["f32x4", "f32x4", "f64x2"]);
                settled(shape, &self.floats(shape, copies, depth + 1), self.is_fast)
            }
            7 => apply("i32x4.trunc_sat_f32x4_s", [&x]),
            8 => {
                let test = format!(
                    "{}.{}",
                    self.pick(&["f32x4", "f64x2"]),
                    self.word("eq ne lt le gt ge")
                );
                apply(&test, [&x, &self.leaves(copies)])
            }
            10 => self.moved_bytes(&x),
            11 if self.one_in(2) => {
                let mut crossed = x.clone();
                crossed.chunks_mut(2).for_each(<[_]>::reverse);
                apply(self.word(INTEGER_BINARY), [&x, &crossed])
            }
            9 if copies > 1 => {
                let (wide, narrow) = self.pick(&[("i16x8", "i8x16"), ("i32x4", "i16x8")]);
                let sign = self.pick(&["s", "u"]);
                // As code for SSE does, and now and then by the wrong amount.
                let shift = self.pick(&[None, None, Some(8), Some(8), Some(7), Some(24)]);
                let shifted = |by: u8, vector: &str| {
                    let bytes = String::from_iter((by..by + 16).map(|it| format!("{} ", it % 32)));
                    format!("(i8x16.shuffle {bytes} {vector} {})", x[copies - 1])
                };
                let half = |copy: usize| match (copy % 2, shift) {
                    (0, _) => format!("({wide}.extend_low_{narrow}_{sign} {})", x[copy]),
                    (_, Some(by)) => {
                        format!(
                            "({wide}.extend_low_{narrow}_{sign} {})",
                            shifted(by, &x[copy - 1])
                        )
                    }
                    _ => format!("({wide}.extend_high_{narrow}_{sign} {})", x[copy - 1]),
                };
                (0..copies).map(half).collect()
            }
            _ => apply(
                self.word(INTEGER_BINARY),
                [&x, &self.integers(copies, depth)],
            ),
        };
        if self.one_in(24) {
            result[copies - 1] = self.leaves(1).remove(0);
        }
        result
    }

    fn floats(&mut self, shape: &str, copies: usize, depth: u32) -> Copies {
        let Some(depth) = depth.checked_sub(1) else {
            return match (self.random.u8(..4), shape) {
                // Sums and products of such small numbers are exact in any order.
                _ if self.is_fast => {
                    let small = apply(
                        "v128.and (i32x4.splat (i32.const 3))",
                        [&self.leaves(copies)],
                    );
                    let low = if shape == "f32x4" { "" } else { "low_" };
                    apply(&format!("{shape}.convert_{low}i32x4_s"), [&small])
                }
                (0, "f32x4") => apply("f32x4.convert_i32x4_s", [&self.leaves(copies)]),
                (1, "f32x4") => self.scales(copies),
                (0, _) => apply("f64x2.promote_low_f32x4", [&self.leaves(copies)]),
                _ => self.leaves(copies),
            };
        };
        let x = self.floats(shape, copies, depth);
        let binary = if self.is_fast {
            "add sub mul"
        } else {
            FLOAT_BINARY
        };
        match self.one_in(4) && !self.is_fast {
            true => apply(&format!("{shape}.{}", self.word(FLOAT_UNARY)), [&x]),
            false => {
                let y = self.floats(shape, copies, depth);
                apply(&format!("{shape}.{}", self.word(binary)), [&x, &y])
            }
        }
    }

    fn shifts(&mut self, x: &Copies) -> Copies {
        let operator = format!("{}.{}", self.pick(&INTEGERS), self.word("shl shr_u shr_s"));
        let (first, step, is_variable) = (
            self.random.usize(..70),
            self.pick(&[0, 0, 3]),
            self.one_in(4),
        );
        let amount = |copy| match is_variable {
            true => "(local.get $x)".to_owned(),
            false => format!("(i32.const {})", first + step * copy),
        };
        apply(&operator, [x, &(0..x.len()).map(amount).collect()])
    }

    /// Rotations, shuffles of shuffles, and products of even lanes.
    fn moved_bytes(&mut self, x: &Copies) -> Copies {
        let [first, again] = [
            apply("local.tee $sum", [x]),
            vec!["(local.get $sum)".into(); x.len()],
        ];
        let mut shuffle = |x: &Copies, y: &Copies| {
            apply(&format!("i8x16.shuffle {}", self.shuffle_pattern()), [x, y])
        };
        let (inner, other) = (
            shuffle(&first, &again),
            vec!["(local.get $b)".into(); x.len()],
        );
        let twice = shuffle(&inner, &other);
        match self.random.u8(..3) {
            0 => twice,
            1 => {
                let even = apply(
                    "i8x16.shuffle 0 1 2 3 8 9 10 11 0 1 2 3 8 9 10 11",
                    [&first, &again],
                );
                apply(
                    self.word("i64x2.extmul_low_i32x4_u i64x2.extmul_high_i32x4_s"),
                    [&even, &other],
                )
            }
            _ => {
                let (lane, by) = (self.pick(&INTEGERS[1..]), 8 * self.random.i32(1..8));
                let amounts = [by, self.slip(64, &[56, 60]) - by]
                    .map(|it| vec![format!("(i32.const {it})"); x.len()]);
                let left = apply(&format!("{lane}.shl"), [&first, &amounts[0]]);
                apply(
                    "v128.or",
                    [
                        &left,
                        &apply(&format!("{lane}.shr_u"), [&again, &amounts[1]]),
                    ],
                )
            }
        }
    }

    fn shuffle_pattern(&mut self) -> String {
        let (width, first) = (self.pick(&[1, 2, 4, 8]), self.pick(&[0, 8]));
        let (kind, from, side) = (
            self.random.u8(..4),
            self.random.u8(..16),
            self.pick(&[0, 16]),
        );
        let index = |at: u8| match kind {
            0 => (first + at / width / 2 * width + at % width + at / width % 2 * 16) ^ side,
            1 => from + at,
            2 => side + self.random.u8(..16),
            _ => self.random.u8(..32),
        };
        Vec::from_iter((0..16).map(index).map(|it| it.to_string())).join(" ")
    }

    fn leaves(&mut self, copies: usize) -> Copies {
        let pointer = self.pick(&["$at", "$at", "$frame"]);
        match self.random.u8(..12) {
            0 => vec![format!("(local.get {})", self.pick(&["$a", "$b"])); copies],
            1 => (0..copies)
                .map(|it| format!("(local.get {})", ["$a", "$b"][it % 2]))
                .collect(),
            2 => {
                let (bits, step) = (self.random.i64(..), self.pick(&[0, 0, 1]));
                let constant =
                    |it| format!("(v128.const i64x2 {bits} {})", bits ^ (step * it as i64));
                (0..copies).map(constant).collect()
            }
            3 => vec![format!("({}.splat (local.get $t))", self.pick(&INTEGERS[..3])); copies],
            6 => {
                let (lane, mask) = (self.pick(&INTEGERS[..3]), self.pick(&[255, 63, 511]));
                let field = |it| {
                    format!(
                        "(i32.and (i32.shr_u (local.get $t) (i32.const {})) (i32.const {mask}))",
                        8 * it
                    )
                };
                let loaded = apply(
                    self.word("i32.load8_s i32.load8_u"),
                    [&self.places(pointer, copies, 1)],
                );
                let scalars = if self.random.bool() {
                    loaded
                } else {
                    (0..copies).map(field).collect()
                };
                apply(&format!("{lane}.splat"), [&scalars])
            }
            4 | 5 => {
                let ((load, bytes), moves) = (self.pick(&LOADS), self.pick(&[0, 1, 1]));
                self.loads(pointer, load, copies, bytes * moves)
            }
            _ => {
                let apart = self.slip(16, &[0, 8, 32]);
                self.loads(pointer, "load", copies, apart)
            }
        }
    }

    fn loads(&mut self, pointer: &str, load: &str, copies: usize, apart: i64) -> Copies {
        apply(
            &format!("v128.{load}"),
            [&self.places(pointer, copies, apart)],
        )
    }

    /// The offsets and addresses of accesses that lie this far apart.
    fn places(&mut self, pointer: &str, copies: usize, apart: i64) -> Copies {
        let (first, is_added) = (self.pick(&[0, 0, 0, 2, 16]), self.one_in(3));
        let place = |copy: usize| {
            let (pointer, offset) = (
                format!("(local.get {pointer})"),
                first + apart * copy as i64,
            );
            match is_added {
                true => self.with_constant("add", &pointer, offset),
                false => format!("offset={offset} {pointer}"),
            }
        };
        (0..copies).map(place).collect()
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        self.pick(&Vec::from_iter(words.split_whitespace()))
    }
}

pub fn locals() -> String {
    let each = (0..8).map(|it| format!("(local $sum{it} v128) (local $late{it} v128)"));
    each.collect()
}
