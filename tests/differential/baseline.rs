//! Functions full of the instructions that plain x86-64 lacks, among few or many live values, so
//! that their replacements meet every overlap of registers. Others have many results.

use std::fmt::Write;

use cargo_wasm_native::options::Options;
use fastrand::Rng;

use crate::case::{Call, Case, Oracle};
use crate::native::protocol::Value;

const FUNCTIONS: usize = 8;
const MEMORY_END: u32 = 1 << 16;

/// In each, `T` is the type, and `A`, `B` and `C` are operands.
const INTEGERS: &[&str] = &[
    "(T.shl A B)",
    "(T.shr_u A B)",
    "(T.shr_s A B)",
    "(T.shl A A)",
    "(T.rotl A (T.const 13))",
    "(T.and A (T.xor B (T.const -1)))",
    "(T.and A (T.sub (T.shl (T.const 1) B) (T.const 1)))",
    "(T.and A (T.sub A (T.const 1)))",
    "(T.xor A (T.sub A (T.const 1)))",
    "(T.and A (T.sub (T.const 0) A))",
    "(T.clz A)",
    "(T.ctz A)",
    "(T.clz (T.and A (T.const 4)))",
    "(T.ctz (T.and A (T.const 4)))",
    "(T.div_u A (T.const 1000))",
    "(select A B (T.lt_u (T.shr_u C A) B))",
    "(T.trunc_sat_f64_s (f64.sub (f64.convert_T_s A) (f64.mul (f64.convert_T_u B) (f64.const 0.3))))",
    "(T.trunc_sat_f32_u (f32.div (f32.abs (f32.convert_T_s A)) (f32.sqrt (f32.convert_T_u B))))",
];

const VECTORS: &[&str] = &[
    "(local.set $v (i32x4.sub (v128.load offset=1 (local.get $p)) (local.get $v)))",
    "(local.set $v (i16x8.sub (local.get $v) (v128.load offset=3 (local.get $p))))",
    "(local.set $v (v128.xor (i64x2.shl (local.get $v) (i32.const 3)) (v128.const i64x2 5 -7)))",
    "(v128.store offset=5 (local.get $p) (local.get $v))",
    "(memory.fill (local.get $p) (local.get $i32_0) (i32.const 32))",
];

fn operand(random: &mut Rng, ty: &str, live: usize) -> String {
    match random.u8(..6) {
        0 => format!("({ty}.load offset={} (local.get $p))", random.u8(..40)),
        _ => format!("(local.get ${ty}_{})", random.usize(..live)),
    }
}

fn function(random: &mut Rng, index: usize) -> String {
    let (live, has_vectors) = (random.usize(1..9), random.u8(..4) == 0);
    let locals = Vec::from_iter((0..live).flat_map(|it| [("i32", it), ("i64", it)]));
    let (mut declared, mut body) = (String::new(), String::new());
    for (position, (ty, number)) in locals.iter().enumerate() {
        write!(declared, "(local ${ty}_{number} {ty})").unwrap();
        let offset = 7 * position;
        write!(
            body,
            "(local.set ${ty}_{number} ({ty}.load offset={offset} (i32.const 0)))"
        )
        .unwrap();
    }
    for _ in 0..random.usize(1..12) {
        let ty = if random.bool() { "i32" } else { "i64" };
        let mut value = INTEGERS[random.usize(..INTEGERS.len())].replace('T', ty);
        for name in ['A', 'B', 'C'] {
            value = value.replace(name, &operand(random, ty, live));
        }
        writeln!(body, "(local.set ${ty}_{} {value})", random.usize(..live)).unwrap();
        if has_vectors {
            body += VECTORS[random.usize(..VECTORS.len())];
        }
    }
    let results = String::from_iter(locals.iter().map(|(ty, _)| format!(" {ty}")));
    let values = String::from_iter(
        locals
            .iter()
            .map(|(ty, it)| format!("(local.get ${ty}_{it})")),
    );
    let mut stores = String::new();
    for (position, (ty, it)) in locals.iter().enumerate().rev() {
        let offset = 200 + 8 * position;
        write!(stores, "(local.set ${ty}_{it}) ({ty}.store offset={offset} (i32.const 0) (local.get ${ty}_{it}))").unwrap();
    }
    let unused = "i32 ".repeat(index);
    let arguments = "(local.get $p)".repeat(index + 1);
    format!(
        r#"(func $f{index} (export "g{index}") (param {unused}) (param $p i32) (result{results})
             {declared} (local $v v128) {body} {values})
           (func (export "f{index}") (param $p i32) {declared} (call $f{index} {arguments}) {stores})"#
    )
}

pub fn case(seed: u64) -> Case {
    let mut random = Rng::with_seed(seed);
    let data = String::from_iter((0..200).map(|_| format!("\\{:02x}", random.u8(..))));
    let functions = String::from_iter((0..FUNCTIONS).map(|index| function(&mut random, index)));
    let text = format!(
        r#"(module (memory (export "memory") 1 1) (data (i32.const 0) "{data}") {functions})"#
    );
    let calls = (0..FUNCTIONS).flat_map(|index| {
        [
            random.u32(..150),
            random.u32(..150),
            MEMORY_END - random.u32(..40),
        ]
        .map(|address| Call {
            export: format!("f{index}"),
            arguments: vec![Value::I32(address as _)],
        })
    });
    Case {
        name: format!("baseline-{seed}"),
        wasm: wat::parse_str(text).expect("the generator writes valid text"),
        calls: calls.collect(),
        observed: vec!["memory".into()],
        ignored: 0..0,
        configurations: vec![Options {
            disable: ["inline", "widen"].map(String::from).into(),
            ..Options::default()
        }],
        oracle: Oracle::Wasmi,
    }
}
