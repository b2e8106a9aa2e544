//! Indices that are scaled, masked, bounded and moved, whether or not that wraps.

use super::{END, Writer};

impl Writer {
    /// A few accesses at indices made from one value, perhaps behind a test of it.
    pub fn indexed_accesses(&mut self) -> String {
        let root = "(local.get $at)";
        let first = self.bounded(2);
        let mut text = format!("(local.set $at {first})");
        if self.one_in(4) {
            let (condition, other) = (self.condition(), self.bounded(1));
            text += &format!("(if {condition} (then (local.set $at {other})))");
        }
        let [then, otherwise] = [1..4, 0..2].map(|count| {
            let count = self.random.usize(count);
            self.repeat(count, |writer| {
                let index = writer.scaled(root);
                let index = writer.moved(&index);
                writer.any_access(&index) + &writer.gap()
            })
        });
        if self.one_in(2) {
            return text + &then;
        }
        let limit = match self.one_in(4) {
            true => self.bounded(1),
            false => self.small_or_edge(),
        };
        let test = self.comparison(root, &limit);
        format!("{text} (if {test} (then {then}) (else {otherwise}))")
    }

    /// An access in a loop, as a compiler writes `array[counter + k]`.
    pub fn strided_access(&mut self, counter: &str) -> String {
        let scaled = match self.pick(&[0, 0, 1, 2, 3]) {
            0 => counter.into(),
            by => self.with_constant("shl", counter, by),
        };
        let index = match self.random.u8(..5) {
            0 => format!("(ADDR.add (local.get $p) {scaled})"),
            1 => format!("(ADDR.add {scaled} (local.get $q))"),
            2 => "(local.get $q)".into(),
            _ => scaled,
        };
        let index = self.moved(&index);
        self.any_access(&index)
    }

    /// A loop whose every address is a sum that wraps: its terms lie far outside the memory.
    pub fn wrapping_sums(&mut self) -> String {
        let far = self.pick(&[-1, -4096, -65536, i32::MIN.into(), 0x7fff_fff0]);
        // The hash keeps the compiler from cancelling the terms.
        let noise = self.to_address("(i32.wrap_i64 (local.get $hash))");
        let start = format!("(local.set $at (ADDR.or {noise} {}))", self.constant(far));
        let turns = self.looped("(ADDR.const 0)", 1, |writer, counter| {
            let (scale, by) = (
                writer.random.i64(0..4),
                writer.pick(&[0, 8, -8, 1 << 20, far]),
            );
            let scaled = writer.with_constant("shl", "(local.get $at)", scale);
            let rest = writer.with_constant("add", &scaled, by);
            let base = format!("(local.set $base (ADDR.sub (local.get $p) {rest}))");
            let count = writer.random.usize(3..8);
            base + &writer.repeat(count, |writer| {
                let term = match writer.one_in(3) {
                    true => format!("(ADDR.add (local.get $at) {counter})"),
                    false => "(local.get $at)".into(),
                };
                let scaled = writer.with_constant("shl", &term, scale);
                let sum = format!("(ADDR.add (local.get $base) {scaled})");
                let near = writer.random.i64(-20..20);
                let index = writer.with_constant("add", &sum, by + near);
                let (offset, bytes) = (writer.pick(&[0, 0, 0, 0, 0, 24]), writer.width());
                let place = format!("offset={offset} {index}");
                let access = match writer.one_in(3) {
                    true => writer.store(&place, bytes),
                    false => writer.load(&place, bytes),
                };
                access + &writer.gap()
            })
        });
        start + &turns
    }

    fn small_or_edge(&mut self) -> String {
        let bits = if self.one_in(2) {
            self.random.i64(-1..20)
        } else {
            self.edge()
        };
        self.constant(bits)
    }

    /// A value of which more or less is known.
    fn bounded(&mut self, depth: u32) -> String {
        if depth == 0 || self.one_in(4) {
            let narrow = self.pick(&["8_u", "8_s", "16_u", "16_s"]);
            return match self.random.u8(..6) {
                0 => format!("(ADDR.load{narrow} (local.get $q))"),
                1 | 2 => "(local.get $p)".into(),
                3 | 4 if self.is_64 => "(local.get $y)".into(),
                _ => self.to_address("(local.get $x)"),
            };
        }
        let inner = self.bounded(depth - 1);
        let other = match self.one_in(4) {
            true => self.bounded(depth - 1),
            false => self.small_or_edge(),
        };
        let operator = match self.random.u8(..10) {
            0 => return format!("(select {inner} {other} {})", self.condition()),
            1 => {
                return format!(
                    "(ADDR.{} {inner})",
                    self.pick(&["extend8_s", "extend16_s", "clz", "popcnt"])
                );
            }
            2 | 3 => {
                let mask = self.pick(&[15, 255, 1020, 0xffff, -16, 0x3fff_ffff]);
                return self.with_constant("and", &inner, mask);
            }
            4 => self.pick(&["rem_u", "div_u", "mul"]),
            5 | 6 => self.pick(&["shr_u", "shr_s", "shl"]),
            _ => self.pick(&["add", "sub", "and", "or", "xor"]),
        };
        format!("(ADDR.{operator} {inner} {other})")
    }

    fn scaled(&mut self, value: &str) -> String {
        let bits = if self.is_64 { 64 } else { 32 };
        let (scale, width) = (self.pick(&[1, 2, 2, 3, 4]), self.pick(&[8, 8, 16, 11, 32]));
        let mask = ((1i64 << width) - 1) << scale;
        let mask = self.slip(mask, &[mask | 1, mask >> 1, mask << 1]);
        match self.random.u8(..8) {
            0 | 1 => {
                let (left, sign) = (bits - width, self.pick(&["shr_u", "shr_s"]));
                let right = self.slip(left - scale, &[left, left + 1, 0, left - scale + bits]);
                self.with_constant(sign, &self.with_constant("shl", value, left), right)
            }
            2 => self.with_constant("and", &self.with_constant("shl", value, scale), mask),
            3 => {
                let by = self.slip(
                    bits - width - scale,
                    &[bits - width, bits - width - scale - 1],
                );
                self.with_constant("and", &self.with_constant("shr_u", value, by), mask)
            }
            4 => {
                let low = self.random.i64(0..=1 << scale);
                self.with_constant("or", &self.with_constant("shl", value, scale), low)
            }
            5 => self.with_constant("shl", value, scale),
            _ => value.into(),
        }
    }

    fn moved(&mut self, index: &str) -> String {
        let by = match self.random.u8(..8) {
            0 | 1 => return index.into(),
            2 => self.pick(&[END - 1024, END - 1020, END - 256, END - 255, END - 262144]),
            3 => self.pick(&[252, 256, 508, 512, 1024, 65536, 131072]),
            4 if self.one_in(3) => self.edge(),
            _ => self.pick(&[1, 2, 4, 8, 16, 64, -1, -4, -16]),
        };
        match self.one_in(6) {
            true => self.with_constant("sub", index, by.wrapping_neg()),
            false => self.with_constant("add", index, by),
        }
    }

    fn any_access(&mut self, index: &str) -> String {
        let offset = self.pick(&[0, 0, 0, 1, 4, 12, 1024]);
        let offset = self.slip(offset, &[END - 1024, 1 << 28, 0xffff_fffc]);
        let (place, bytes) = (format!("offset={offset} {index}"), self.width());
        if self.one_in(3) {
            self.store(&place, bytes)
        } else {
            self.load(&place, bytes)
        }
    }
}
