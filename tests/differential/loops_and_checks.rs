//! Functions for `outline` and `merge-checks`: nested loops with many exits and live values,
//! around accesses that share a few roots and lie near the ends of the memory.

use cargo_wasm_native::options::Options;
use fastrand::Rng;

use crate::case::{Call, Case, Oracle, configurations};
use crate::native::protocol::Value;

const PAGE: i64 = 65536;
const NUMBERS: u32 = 8;

struct Writer {
    rng: Rng,
    /// The type of an address.
    index: &'static str,
    throws: bool,
    /// How many labels are open.
    depth: u32,
}

pub fn case(seed: u64, oracle: Oracle) -> Case {
    let mut rng = Rng::with_seed(seed);
    let index = if rng.bool() { "i32" } else { "i64" };
    let limits = ["1 2", "1 3", "0 2", "1"][rng.usize(..4)];
    let grows = if limits == "1" { 0 } else { 1 };
    let mut writer = Writer {
        rng,
        index,
        throws: oracle != Oracle::Wasmi,
        depth: 0,
    };
    let body: String = (0..5).map(|_| writer.nest(3)).collect();
    let numbers: String = (0..NUMBERS).map(|n| format!("(local $n{n} i64)")).collect();
    let sum: String = (0..NUMBERS)
        .map(|n| format!("(i64.rotl (i64.const 7)) (i64.add (local.get $n{n}))"))
        .collect();
    let thrower = "(tag $t (param i64)) (func $throw (param i64) (if (i64.eqz (i64.and (local.get 0) (i64.const 3))) (then (throw $t (local.get 0)))))";
    let text = format!(
        r#"(module (memory (export "memory") {index} {limits}) {}
          (func $grow (export "grow") (drop (memory.grow ({index}.const {grows}))))
          (func (export "f") (param $p0 {index}) (param $p1 {index}) (result i64)
            {numbers} (local $fuel i32) (local $real f64) (local $vector v128)
            (local.set $fuel (i32.const 40))
            {body}
            (i64.xor (i64.trunc_sat_f64_s (local.get $real)) (i64x2.extract_lane 1 (local.get $vector))) {sum}))"#,
        if writer.throws { thrower } else { "" },
    );
    let mut calls: Vec<Call> = (0..12)
        .map(|_| Call {
            export: "f".into(),
            arguments: vec![writer.pointer(), writer.pointer()],
        })
        .collect();
    calls[1] = Call {
        export: "grow".into(),
        arguments: Vec::new(),
    };
    Case {
        name: format!("loops-and-checks-{seed}"),
        wasm: wat::parse_str(text).expect("the generator writes valid text"),
        calls,
        observed: vec!["memory".into()],
        ignored: 0..0,
        configurations: configurations(&Options {
            outline_eagerly: !seed.is_multiple_of(3),
            mask_addresses: seed % 4 == 1,
            ..Options::default()
        }),
        oracle,
    }
}

impl Writer {
    fn pointer(&mut self) -> Value {
        let near = [
            0,
            PAGE,
            2 * PAGE,
            1 << 32,
            5000,
            5000,
            5000,
            9000,
            9000,
            9000,
        ][self.rng.usize(..10)];
        let address = near + self.rng.i64(-80..24);
        match self.index {
            "i32" => Value::I32(address as u32),
            _ => Value::I64(address as u64),
        }
    }

    fn number(&mut self) -> String {
        format!("$n{}", self.rng.u32(..NUMBERS))
    }

    fn condition(&mut self) -> String {
        let (number, mask) = (self.number(), self.rng.u32(1..16));
        format!("(i64.eq (i64.and (local.get {number}) (i64.const {mask})) (i64.const {mask}))")
    }

    /// The offset and the address of an access.
    fn place(&mut self) -> String {
        let (index, root) = (self.index, format!("(local.get $p{})", self.rng.u8(..2)));
        let wrap = if index == "i32" {
            "i32.wrap_i64"
        } else {
            "nop"
        };
        let (number, mask) = (self.number(), [7, 31, 0xffff][self.rng.usize(..3)]);
        let small = format!("({wrap} (i64.and (local.get {number}) (i64.const {mask})))");
        let address = match self.rng.u8(..12) {
            0 => small,
            1 => format!("({index}.add {root} {small})"),
            2..7 => format!(
                "({index}.add {root} ({index}.const {}))",
                self.rng.i32(-12..24)
            ),
            _ => root,
        };
        let offset = if self.rng.bool() {
            0
        } else {
            self.rng.u32(..40)
        };
        format!("offset={offset} {address}")
    }

    fn block(&mut self, labels: u32, levels: u32) -> String {
        self.depth += labels;
        let statements = (0..self.rng.u32(1..7))
            .map(|_| self.statement(levels))
            .collect();
        self.depth -= labels;
        statements
    }

    /// A loop. Every turn takes fuel, whichever branch starts it.
    fn nest(&mut self, levels: u32) -> String {
        let fuel = "(br_if 1 (i32.lt_s (local.tee $fuel (i32.sub (local.get $fuel) (i32.const 1))) (i32.const 0)))";
        // An access before the first branch is one that may be hoisted.
        let (first, body, done) = (self.load(), self.block(2, levels - 1), self.condition());
        format!("(block (loop {first} {fuel} {body} (br_if 0 (i32.eqz {done}))))\n")
    }

    fn load(&mut self) -> String {
        let (number, place, key) = (self.number(), self.place(), self.rng.u32(..));
        let load = ["load", "load8_u", "load16_s", "load32_u"][self.rng.usize(..4)];
        format!(
            "(local.set {number} (i64.add (i64.xor (local.get {number}) (i64.{load} {place})) (i64.const {key})))\n"
        )
    }

    fn statement(&mut self, levels: u32) -> String {
        let (index, a, b, condition) = (self.index, self.number(), self.number(), self.condition());
        let [near, far] = [(); 2].map(|()| self.rng.u32(..self.depth));
        match self.rng.u8(..24) {
            0..3 => {
                let store = ["store", "store8", "store32"][self.rng.usize(..3)];
                format!("(i64.{store} {} (local.get {a}))", self.place())
            }
            3 | 4 if levels > 0 => self.nest(levels),
            5 if levels > 0 => format!(
                "(if {condition} (then {}) (else {}))",
                self.block(1, levels - 1),
                self.block(1, levels - 1)
            ),
            6 | 7 => format!("(br_if {near} {condition})"),
            8 => format!(
                "(block (br_table 0 {} 0 {} 0 (i32.and (i32.wrap_i64 (local.get {a})) (i32.const 7))))",
                near + 1,
                far + 1
            ),
            9 => format!(
                "(if (i32.and {condition} {}) (then (return (local.get {a}))))",
                self.condition()
            ),
            10 => format!(
                "(local.set $p0 ({index}.add (local.get $p0) ({index}.const {})))",
                self.rng.i32(-8..16)
            ),
            11 => format!(
                "(local.set $real (f64.add (local.get $real) (f64.convert_i64_s (local.get {a}))))"
            ),
            12 => format!(
                "(local.set $vector (i64x2.add (local.get $vector) (i64x2.splat (local.get {a}))))"
            ),
            13 => format!(
                "(local.set {a} (i64.div_u (local.get {b}) (i64.and (i64.sub (local.get {a}) (i64.const 1)) (i64.const 31))))"
            ),
            14 => format!("(if {condition} (then (call $grow)))"),
            15 | 16 if self.throws => {
                let leave = format!("(br_if {} {condition})", near + 1);
                format!(
                    "(block (local.set {a} (block (result i64) (try_table (catch $t 0) (loop (call $throw (local.tee {b} (i64.add (local.get {b}) (i64.const 1)))) (br_if 0 (i32.wrap_i64 (i64.and (local.get {b}) (i64.const 1)))))) (br 1))) {leave})"
                )
            }
            _ => self.load(),
        }
    }
}
