//! The integer vector arithmetic of quantised kernels.

use super::{Writer, observe};

impl Writer {
    pub fn vector_shape(&mut self) -> String {
        let is_scalar = self.one_in(2);
        let (total, ty, add) = match is_scalar {
            true => ("$u", "i32", "i32.add"),
            false => ("$sum", "v128", "i32x4.add"),
        };
        let step = |writer: &mut Self, at: &str| {
            let count = writer.random.usize(1..3);
            writer.repeat(count, |writer| {
                let operands = format!(
                    "(local.set $a {}) (local.set $b {})",
                    writer.bytes(at),
                    writer.bytes(at)
                );
                let mut term = writer.products();
                if is_scalar {
                    term = writer.across_lanes(&term);
                }
                format!(
                    "{operands} {} (local.set {total} ({add} {term} (local.get {total})))",
                    writer.gap()
                )
            })
        };
        let steps = match self.random.u8(..4) {
            0 => self.looped("(local.get $p)", 16, step),
            1 => self.looped("(ADDR.const 2048)", 16, step),
            _ => step(self, "(local.get $p)"),
        };
        steps + &observe(ty, &format!("(local.get {total})"))
    }

    /// Sixteen bytes, often with a range that makes a narrower product exact, or just fails to.
    fn bytes(&mut self, at: &str) -> String {
        let splat = |byte: i32| format!("(i8x16.splat (i32.const {byte}))");
        let source = match self.random.u8(..6) {
            // Extremes, which noise would hardly give in neighbouring lanes.
            0 => "(i8x16.splat (local.get $x))".into(),
            1 => "(i64x2.splat (local.get $y))".into(),
            _ => format!("(v128.load offset={} {at})", self.pick(&[0, 2, 16])),
        };
        let (mask, by) = (
            self.pick(&[3, 15, 15, 48, 63, 64, 65, 127, 128, 240]),
            self.pick(&[1, 2, 4, 4, 6, 12]),
        );
        let shift = self.pick(&["shr_u", "shr_u", "shl", "shr_s"]);
        let shifted = format!("(i8x16.{shift} {source} (i32.const {by}))");
        let narrow = match self.random.u8(..6) {
            0 | 1 => return source,
            2 => shifted,
            3 => format!("(v128.and {shifted} {})", splat(mask)),
            _ => format!("(v128.and {source} {})", splat(mask)),
        };
        match self.random.u8(..6) {
            0 => format!(
                "(i8x16.sub {narrow} {})",
                splat(self.pick(&[8, 32, 128, 129]))
            ),
            1 => format!("(i8x16.add {narrow} {})", splat(self.pick(&[-8, -32, 100]))),
            2 => format!(
                "(v128.or {narrow} (v128.and (local.get $b) {}))",
                splat(self.pick(&[48, 128]))
            ),
            _ => narrow,
        }
    }

    /// An `i32x4` made from `$a` and `$b`.
    fn products(&mut self) -> String {
        let (signs, spelling) = (
            [self.pick(&["s", "u"]), self.pick(&["s", "s", "u"])],
            self.random.u8(..6),
        );
        let [low, high] = ["low", "high"].map(|half| {
            let [a, b] = [("$a", signs[0]), ("$b", signs[1])].map(|(name, sign)| {
                let (half, sign) = (
                    self.slip(half, &["low", "high"]),
                    self.slip(sign, &["s", "u"]),
                );
                format!("(i16x8.extend_{half}_i8x16_{sign} (local.get {name}))")
            });
            let (sign, outer) = (signs[0], self.slip("s", &["u"]));
            match spelling {
                0 => format!(
                    "(i32x4.extadd_pairwise_i16x8_{outer}
                       (i16x8.extmul_{half}_i8x16_{sign} (local.get $a) (local.get $b)))"
                ),
                1 => format!("(i32x4.extend_{half}_i16x8_{outer} (i16x8.mul {a} {b}))"),
                2 => format!("(i32x4.extend_{half}_i16x8_{sign} (local.get $a))"),
                _ => format!("(i32x4.dot_i16x8_s {a} {b})"),
            }
        });
        let sum = format!("(i32x4.{} {low} {high})", self.slip("add", &["sub"]));
        match self.one_in(3) {
            true => format!("(i32x4.mul {sum} (i32x4.splat {}))", self.factor()),
            false => sum,
        }
    }

    fn factor(&mut self) -> String {
        let load = self.pick(&["load8_s", "load8_u", "load16_s", "load16_u"]);
        match self.one_in(4) {
            true => format!(
                "(i32.and (local.get $x) (i32.const {}))",
                self.pick(&[63, 0x7fff, 0x8000, -1])
            ),
            false => format!("(i32.{load} (local.get $q))"),
        }
    }

    fn across_lanes(&mut self, vector: &str) -> String {
        let lane = |n: u8| format!("(i32x4.extract_lane {n} (local.get $a))");
        let fold = |lanes: &str| {
            format!(
                "(local.set $a (i32x4.add (local.get $a)
                   (i8x16.shuffle {lanes} 0 1 2 3 0 1 2 3 (local.get $a) (local.get $a))))"
            )
        };
        let sum = match self.one_in(3) {
            true => {
                let upper = self.slip("8 9 10 11 12 13 14 15", &["8 9 10 11 8 9 10 11"]);
                fold(upper) + &fold("4 5 6 7 0 1 2 3") + &lane(self.slip(0, &[1]))
            }
            false => {
                let [a, b, c, d] = [0, 1, 2, 3].map(|n| lane(self.slip(n, &[0])));
                format!("(i32.add (i32.add {a} {b}) (i32.add {c} {d}))")
            }
        };
        let sum = format!("(block (result i32) (local.set $a {vector}) {sum})");
        match self.one_in(3) {
            true => format!("(i32.mul {sum} {})", self.factor()),
            false => sum,
        }
    }
}
