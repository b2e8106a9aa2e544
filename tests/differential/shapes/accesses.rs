//! Loads and stores a few bytes apart.

use super::{Writer, observe};

impl Writer {
    pub fn neighbours(&mut self) -> String {
        self.wide_addresses = !self.is_64 && self.one_in(3);
        let widened = match self.wide_addresses {
            true => {
                "(local.set $wide_p (i64.or (i64.extend_i32_u (local.get $p))
                   (i64.shl (local.get $y) (i64.const 32))))"
            }
            false => "",
        };
        // An earlier access may show that all of them, or all but the last byte, are accessible.
        let proof = match self.one_in(3) {
            true => {
                let last = self.pick(&[2, 3, 6, 7, 14, 15, 20]);
                let place = self.near(last, false);
                self.load(&place, 1)
            }
            false => String::new(),
        };
        let by_sums = self.one_in(4);
        let shape = match self.random.u8(..8) {
            0 | 1 => self.number_from_loads(by_sums),
            2 => self.vector_from_loads(by_sums),
            3 => self.one_lane(),
            4 | 5 => self.split_store(by_sums),
            _ => self.stores_then_loads(by_sums),
        };
        self.wide_addresses = false;
        format!("{widened} {proof} {shape}")
    }

    /// The immediate and the index of an access at `distance` from `$p`.
    pub fn near(&mut self, distance: i64, by_sums: bool) -> String {
        let added = match by_sums {
            true => self.slip(distance, &[distance / 2, -8]),
            false => self.slip(0, &[distance]),
        };
        let index = match added {
            // As Go does. The upper half must make no difference.
            _ if self.wide_addresses => format!(
                "(i32.wrap_i64 (i64.add (local.get $wide_p) (i64.const {})))",
                added + (self.random.i64(0..2) << 32)
            ),
            0 => "(local.get $p)".into(),
            _ => self.with_constant("add", "(local.get $p)", added),
        };
        format!("offset={} {index}", distance - added)
    }

    pub fn width(&mut self) -> i64 {
        self.pick(&[1, 1, 2, 2, 4, 4, 4, 8, 8, 16])
    }

    /// Observes `bytes` at `place`, read by any instruction of that width.
    pub fn load(&mut self, place: &str, bytes: i64) -> String {
        let operator = self.pick(match bytes {
            1 => &[
                "i32.load8_u",
                "i32.load8_s",
                "i64.load8_s",
                "v128.load8_splat",
            ][..],
            2 => &[
                "i32.load16_u",
                "i32.load16_s",
                "i64.load16_u",
                "v128.load16_splat",
            ],
            4 => &[
                "i32.load",
                "f32.load",
                "i64.load32_s",
                "i64.load32_u",
                "v128.load32_zero",
            ],
            8 => &[
                "i64.load",
                "i64.load",
                "f64.load",
                "v128.load8x8_s",
                "v128.load16x4_u",
            ],
            _ => &["v128.load"],
        });
        let ty = operator.split('.').next().expect("it has a prefix");
        observe(ty, &format!("({operator} {place})"))
    }

    pub fn store(&mut self, place: &str, bytes: i64) -> String {
        let wide = "(i64.add (local.get $hash) (local.get $y))";
        let (narrow, vector) = (format!("(i32.wrap_i64 {wide})"), self.any_vector());
        let (operator, value) = match (bytes, self.random.u8(..3)) {
            (16, _) => return format!("(v128.store {place} {vector})"),
            (_, 0) => {
                return format!(
                    "(v128.store{}_lane {} {vector})",
                    8 * bytes,
                    with_lane(place, 1)
                );
            }
            (8, 1) => ("f64.store".into(), format!("(f64.reinterpret_i64 {wide})")),
            (8, _) => ("i64.store".into(), wide.into()),
            (4, 1) => (
                "f32.store".into(),
                format!("(f32.reinterpret_i32 {narrow})"),
            ),
            (4, _) if self.one_in(2) => ("i32.store".into(), narrow),
            (1 | 2, 1) => (format!("i32.store{}", 8 * bytes), narrow),
            _ => (format!("i64.store{}", 8 * bytes), wide.into()),
        };
        // Otherwise two stores in a row would write the same.
        format!(
            "({operator} {place} {value}) {}",
            observe("i32", "(local.get $x)")
        )
    }

    fn any_vector(&self) -> &'static str {
        "(i64x2.replace_lane 1 (i64x2.splat (local.get $y)) (local.get $hash))"
    }

    /// Where each of `count` parts of `bytes` goes in memory and in the whole, in some order.
    fn parts(&mut self, count: i64, bytes: i64) -> Vec<(i64, i64)> {
        let (start, swapped) = (self.pick(&[0, 0, 0, 3]), self.one_in(3));
        let part = |n| {
            let distance = start + bytes * if swapped { count - 1 - n } else { n };
            (
                self.slip(distance, &[distance + 1, distance + bytes, start]),
                n,
            )
        };
        let mut parts: Vec<_> = (0..count).map(part).collect();
        match self.random.u8(..3) {
            0 => self.random.shuffle(&mut parts),
            1 => parts.reverse(),
            _ => {}
        }
        parts
    }

    fn number_from_loads(&mut self, by_sums: bool) -> String {
        let (ty, count, bytes) = self.pick(&[
            ("i32", 2, 1),
            ("i32", 2, 1),
            ("i32", 3, 1),
            ("i32", 4, 1),
            ("i32", 2, 2),
            ("i64", 8, 1),
            ("i64", 4, 2),
            ("i64", 2, 4),
            ("i64", 2, 1),
        ]);
        let (join, shift) = (
            self.pick(&["or", "or", "add", "xor"]),
            self.slip(0, &[8, 16, 4]),
        );
        let mut text = String::new();
        for (turn, (distance, n)) in self.parts(count, bytes).into_iter().enumerate() {
            let sign = if n == count - 1 {
                self.pick(&["u", "s"])
            } else {
                self.slip("u", &["s"])
            };
            let place = self.near(distance, by_sums);
            text += &format!("({ty}.load{}_{sign} {place})", 8 * bytes);
            text += self.slip(
                "",
                &[if ty == "i32" {
                    "(local.tee $x)"
                } else {
                    "(local.tee $y)"
                }],
            );
            if 8 * bytes * n + shift > 0 {
                text += &format!("({ty}.shl ({ty}.const {}))", 8 * bytes * n + shift);
            }
            if self.one_in(6) {
                let mask = self.pick(&[-1i64, -1, 0xffff, 0xffff_ffff, 0xff00, 0x7fff]);
                text += &format!("({ty}.and ({ty}.const {mask}))");
            }
            if turn > 0 {
                text += &format!("({ty}.{join})");
            }
            text += &self.gap();
        }
        observe(ty, &format!("(block (result {ty}) {text})"))
    }

    fn vector_from_loads(&mut self, by_sums: bool) -> String {
        let (lanes, count, bytes, load) = self.pick(&[
            ("i32x4", 4, 4, "i32.load"),
            ("f32x4", 4, 4, "f32.load"),
            ("f64x2", 2, 8, "f64.load"),
            ("i32x4", 4, 2, "i32.load16_s"),
            ("i16x8", 8, 1, "i32.load8_u"),
            ("i16x8", 8, 2, "i32.load16_u"),
            ("i64x2", 2, 4, "i64.load32_u"),
            ("i32x4", 4, 1, "i32.load8_u"),
        ]);
        let mut text = String::new();
        for (turn, (distance, lane)) in self.parts(count, bytes).into_iter().enumerate() {
            let place = self.near(distance, by_sums);
            let other_sign = load.replace("_u", "_s");
            let load = self.slip(load, &[&other_sign]);
            text += &match turn {
                0 => format!("({lanes}.splat ({load} {place}))"),
                _ if count * bytes == 16 && self.one_in(2) => {
                    format!(
                        "(local.set $a) (v128.load{}_lane {} (local.get $a))",
                        8 * bytes,
                        with_lane(&place, lane)
                    )
                }
                _ => format!(
                    "({lanes}.replace_lane {} ({load} {place}))",
                    self.slip(lane, &[0])
                ),
            };
            text += &self.gap();
        }
        observe("v128", &format!("(block (result v128) {text})"))
    }

    fn one_lane(&mut self) -> String {
        let (ty, extract, count) = self.pick(&[
            ("i32", "i32x4.extract_lane", 4),
            ("f64", "f64x2.extract_lane", 2),
            ("i32", "i8x16.extract_lane_s", 16),
            ("i32", "i16x8.extract_lane_u", 8),
        ]);
        let lane = if self.one_in(2) {
            count - 1
        } else {
            self.random.u8(..count)
        };
        let place = self.near(0, false);
        observe(ty, &format!("({extract} {lane} (v128.load {place}))"))
    }

    fn split_store(&mut self, by_sums: bool) -> String {
        let (count, bytes) = self.pick(&[
            (2, 1),
            (4, 1),
            (8, 1),
            (3, 1),
            (2, 2),
            (4, 2),
            (2, 4),
            (4, 4),
            (2, 8),
        ]);
        let (source, shift) = (self.random.u8(..5), self.slip(0, &[8, 4, 40]));
        let narrow = if bytes == 8 {
            String::new()
        } else {
            (8 * bytes).to_string()
        };
        let mut text = format!("(local.set $a {})", self.any_vector());
        for (distance, n) in self.parts(count, bytes) {
            let (place, by) = (self.near(distance, by_sums), 8 * bytes * n + shift);
            let right = self.pick(&["shr_u", "shr_s"]);
            let value = match source {
                0 => format!("(i64.const {})", self.slip(0, &[1])),
                1 => format!("(i64.const {})", self.number()),
                2 => {
                    text += &format!(
                        "(v128.store{}_lane {} (local.get $a))",
                        8 * bytes,
                        with_lane(&place, n)
                    );
                    continue;
                }
                3 => format!("(i64.extend_i32_u (i32.{right} (local.get $x) (i32.const {by})))"),
                _ => format!("(i64.{right} (local.get $y) (i64.const {by}))"),
            };
            text += &format!("(i64.store{narrow} {place} {value}) {}", self.gap());
        }
        text
    }

    fn stores_then_loads(&mut self, by_sums: bool) -> String {
        let (mut text, mut end) = (String::new(), 0);
        for _ in 0..self.random.u8(1..6) {
            let (bytes, start) = (self.width(), self.slip(end, &[0, end + 1, end / 2]));
            let place = self.near(start, by_sums);
            text += &(self.store(&place, bytes) + &self.gap());
            end = start + bytes;
        }
        let count = self.random.usize(1..4);
        text + &self.repeat(count, |writer| {
            let start = if writer.one_in(2) {
                0
            } else {
                writer.random.i64(0..end)
            };
            let (place, bytes) = (writer.near(start, by_sums), writer.width());
            writer.load(&place, bytes)
        })
    }
}

/// A lane's number goes between the immediate and the index.
pub fn with_lane(place: &str, lane: i64) -> String {
    place.replacen(' ', &format!(" {lane} "), 1)
}
