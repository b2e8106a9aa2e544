//! Look-ups in a table of every half-precision float, and rounding to one.

use super::accesses::with_lane;
use super::{Writer, observe};

const TABLE: i64 = 1 << 16;

/// The export that fills a quarter of the table, from its argument on.
pub fn filler() -> String {
    let entry = "(i32.or (i32.shl (i32.shr_u (local.get $half) (i32.const 15)) (i32.const 31))
        (select
          (i32.or (local.get $bits) (select (i32.const 0x7fc00000) (i32.const 0x7f800000)
            (i32.and (local.get $half) (i32.const 1023))))
          (i32.reinterpret_f32 (f32.mul (f32.reinterpret_i32 (local.get $bits)) (f32.const 0x1p112)))
          (i32.ge_u (local.get $bits) (i32.const 0xf800000))))";
    format!(
        "(func (export \"fill\") (param $half i32) (local $bits i32) (local $at ADDR)
          (local.set $at (ADDR.trunc_f32_u (f32.convert_i32_u (local.get $half))))
          (loop $next
            (local.set $bits (i32.shl (i32.and (local.get $half) (i32.const 0x7fff)) (i32.const 13)))
            (i32.store offset={TABLE} (ADDR.shl (local.get $at) (ADDR.const 2)) {entry})
            (local.set $at (ADDR.add (local.get $at) (ADDR.const 1)))
            (local.set $half (i32.add (local.get $half) (i32.const 1)))
            (br_if $next (i32.and (local.get $half) (i32.const 0x3fff)))))\n"
    )
}

impl Writer {
    pub fn half_shape(&mut self) -> String {
        match self.random.u8(..16) {
            0..4 => self.gather("(local.get $p)"),
            4..7 => self.looped("(local.get $p)", 8, |writer, at| {
                writer.gather(at) + &writer.gap()
            }),
            7 | 8 => self.row("(local.get $p)"),
            9 => self.looped("(local.get $p)", 8, Self::row),
            10..13 => self.scale(),
            13 | 14 => self.rounding(),
            _ => self.overwritten_entry(),
        }
    }

    /// The immediate and the index of the entry for `half`.
    fn entry(&mut self, half: &str) -> String {
        let (table, by) = (self.rarely(TABLE, TABLE + 4), self.rarely(2, 1));
        let (added, index) = (
            self.pick(&[0, 0, table, 1024]),
            self.with_constant("shl", half, by),
        );
        let index = if added == 0 {
            index
        } else {
            self.with_constant("add", &index, added)
        };
        format!("offset={} {index}", table - added)
    }

    /// A slip for shapes with so many parts that one of them would usually slip.
    fn rarely<T: Copy>(&mut self, right: T, wrong: T) -> T {
        if self.one_in(5) {
            self.slip(right, &[wrong])
        } else {
            right
        }
    }

    fn half(&mut self, at: &str, n: i64) -> String {
        let (offset, sign) = (self.rarely(2 * n, 2 * n + 2), self.rarely("u", "s"));

        format!("(ADDR.load16_{sign} offset={offset} {at})")
    }

    fn gather(&mut self, at: &str) -> String {
        let source = self.random.u8(..4);
        let mut text = match source {
            0 => format!(
                "(local.set $b (v128.load16x4_{} {at}))",
                self.slip("u", &["s"])
            ),
            1 => format!("(local.set $w (i64.load {at}))"),
            _ => String::new(),
        };
        // As Asyncify saves a local.
        let saves_entry = self.one_in(8);
        let mut lanes = [0, 1, 2, 3];
        if self.one_in(8) {
            self.random.shuffle(&mut lanes);
        }
        for (lane, n) in (0..).zip(lanes) {
            let field = format!(
                "(i64.and (i64.shr_u (local.get $w) (i64.const {})) (i64.const 0xffff))",
                16 * n
            );
            let half = match source {
                0 => self.to_address(&format!("(i32x4.extract_lane {n} (local.get $b))")),
                1 if self.is_64 => field,
                1 => format!("(i32.wrap_i64 {field})"),
                _ => self.half(at, n),
            };
            let place = match saves_entry && lane == 3 {
                true => {
                    let scaled = self.with_constant("shl", &half, 2);
                    let entry = self.with_constant("add", &scaled, TABLE);
                    format!("offset=0 (local.tee $at {entry})")
                }
                false => self.entry(&half),
            };
            let vector = match lane {
                0 => format!("(v128.load32_{} {place})", self.pick(&["zero", "splat"])),
                _ => format!(
                    "(v128.load32_lane {} (local.get $a))",
                    with_lane(&place, lane)
                ),
            };
            text += &format!("(local.set $a {vector}) {}", self.gap());
        }
        if saves_entry {
            text += "(ADDR.store (ADDR.const 8192) (local.get $at))";
        }
        text + &observe("v128", "(local.get $a)")
    }

    fn row(&mut self, at: &str) -> String {
        let store = |n| {
            let half = self.half(at, n);
            let (entry, offset) = (self.entry(&half), self.rarely(4 * n, 16));
            format!("(f32.store offset={offset} (local.get $q) (f32.load {entry}))")
        };
        (0..4).map(store).collect()
    }

    /// A product of entries, splatted some way below.
    fn scale(&mut self) -> String {
        let [x, y] = [0, 1].map(|n| {
            let (by, mask) = (
                self.pick(&[0, 16, 16, 8]),
                self.slip(0xffff, &[0x7fff, 0x1ffff]),
            );
            let wide = self.with_constant("shr_u", "(ADDR.load (local.get $p))", by);
            let half = match self.random.u8(..4) {
                0 => self.with_constant("and", &wide, mask),
                1 => self.with_constant(
                    "shr_u",
                    "(ADDR.load (local.get $p))",
                    if self.is_64 { 48 } else { 16 },
                ),
                _ => self.half("(local.get $p)", n),
            };
            format!("(f32.load {})", self.entry(&half))
        });
        let between = match self.random.u8(..4) {
            0 => self.obstacle(),
            1 => format!(
                "(i32.store16 (ADDR.const {}) (local.get $x))",
                self.pick(&[2048, TABLE + 4])
            ),
            _ => String::new(),
        };
        // The payload of a NaN is left to the engine.
        let numbers = "(v128.and (local.get $a) (f32x4.eq (local.get $a) (local.get $a)))";
        format!(
            "(local.set $f (f32.mul {x} {y})) {between}
             (local.set $b (f32x4.convert_i32x4_s (v128.load (local.get $q))))
             (local.set $a (f32x4.mul (local.get $b) (f32x4.splat (local.get $f)))) {}",
            observe("v128", numbers)
        )
    }

    /// Changes an entry in a way that the convention allows, looks it up, and puts it back.
    fn overwritten_entry(&mut self) -> String {
        let change = match self.random.u8(..3) {
            0 => format!("(i32.store (ADDR.const {TABLE}) (local.get $t))"),
            1 => format!("(call $poke (ADDR.const {TABLE}) (local.get $t))"),
            _ => format!(
                "(memory.fill (ADDR.const {}) (local.get $t) (ADDR.const 200))",
                TABLE - 198
            ),
        };
        let gather = self.gather("(ADDR.const 32768)");
        format!(
            "(local.set $t (local.get $x)) {change} {gather} (local.set $t (i32.const 0)) {change}"
        )
    }

    fn rounding(&mut self) -> String {
        if self.one_in(2) {
            return self.rounded_lanes();
        }
        let input = self.pick(&[
            "(local.get $x)",
            "(i32.load (local.get $p))",
            "(i32.sub (i32.const 0x477ff000) (local.get $x))",
            "(i32.add (i32.const 0x33000000) (local.get $x))",
        ]);
        let (steps, half) = self.rounded(&format!("(f32.reinterpret_i32 {input})"));
        format!(
            "{steps} {} (local.set $u (i32.const 0))",
            observe("i32", &half)
        )
    }

    /// Stores the signed half of each lane, among which are NaNs, ties and the largest half.
    fn rounded_lanes(&mut self) -> String {
        let edges = [
            0xffc0_0000u32,
            0x7f80_0000,
            0xff7f_fffe,
            0x477f_effe,
            0xb300_0000,
        ];
        let vector = match self.one_in(2) {
            true => "(v128.load (local.get $p))".to_owned(),
            false => format!(
                "(i32x4.add (i32x4.splat (local.get $x)) (v128.const i32x4 {}))",
                self.repeat(4, |writer| format!("{} ", writer.pick(&edges)))
            ),
        };
        let mut text = format!("(local.set $a {vector})");
        for lane in (0..4).rev() {
            let lane = self.slip(lane, &[0]);
            let (steps, half) =
                self.rounded(&format!("(f32x4.extract_lane {lane} (local.get $a))"));
            let (amount, mask) = (self.slip(16, &[15]), self.slip(0x8000, &[0xc000]));
            text += &format!(
                "{steps} (i32.store16 offset={} (local.get $q) (i32.or {half}
                   (i32.and (i32.shr_u (local.get $t) (i32.const {amount})) (i32.const {mask}))))
                 (local.set $u (i32.const 0))",
                2 * lane
            );
        }
        text
    }

    /// Statements, and then the expression for the half without its sign. `$t` has the float's bits.
    fn rounded(&mut self, float: &str) -> (String, String) {
        let (least, scale) = (
            self.slip(0x7100_0000, &[0x7200_0000, 0x7000_0000]),
            self.slip(110, &[109]),
        );
        let (low, infinity) = (
            self.slip(0xfff, &[0x3ff]),
            self.slip(0xff00_0000u32, &[0xfe00_0000]),
        );
        let doubled = "(i32.shl (local.get $t) (i32.const 1))";
        let half = format!(
            "(select (i32.const 0x7e00)
               (i32.add (i32.and (i32.shr_u (local.get $u) (i32.const 13)) (i32.const 0x7c00))
                 (i32.and (local.get $u) (i32.const {low})))
               (i32.gt_u {doubled} (i32.const {infinity})))"
        );
        let steps = format!(
            "(local.set $f {float}) (local.set $t (i32.reinterpret_f32 (local.get $f)))
             (local.set $u (i32.reinterpret_f32 (f32.add
               (f32.mul (f32.mul (f32.abs (local.get $f)) (f32.const 0x1p112)) (f32.const 0x1p-{scale}))
               (f32.reinterpret_i32 (select (i32.const 0x40000000)
                 (i32.add (i32.and (local.get $t) (i32.const 0x7f800000)) (i32.const 0x7800000))
                 (i32.lt_u {doubled} (i32.const {least})))))))"
        );
        (steps, half)
    }
}
