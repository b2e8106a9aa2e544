//! The comparison notices a difference wherever it shows.

use anyhow::{Result, ensure};
use cargo_wasm_native::options::Options;

use crate::case::{Call, Case, Oracle};
use crate::compare::compare;
use crate::native::Platform;

/// Each shows the local `$differs` in one way only.
const WAYS: [&str; 6] = [
    "(return (local.get $differs))",
    "(if (local.get $differs) (then unreachable))",
    "(global.set 0 (local.get $differs))",
    "(i32.store8 (i32.const 65535) (local.get $differs))",
    "(table.set $seen (i32.eqz (local.get $differs)) (ref.func $run))",
    "(call $host (local.get $differs))",
];

pub fn run(platform: &Platform) -> Result<()> {
    // Only our runtime has a limit of 10,000,000 table entries.
    let case = |way: u64| Case {
        name: format!("self-check-{way}"),
        wasm: wat::parse_str(format!(
            r#"(module (import "" "" (func $host (param i32)))
                (memory (export "memory") 1 1) (global (export "global") (mut i32) (i32.const 0))
                (table $seen (export "table") 2 2 funcref) (table $large 9999998 funcref)
                (func $run (export "run") (result i32) (local $differs i32)
                    (table.grow $large (ref.null func) (i32.const 1))
                    (local.set $differs (i32.eq (i32.const -1)))
                    {} (i32.const 0)))"#,
            WAYS.get(way as usize).unwrap_or(&"")
        ))
        .expect("it is well formed"),
        calls: vec![Call {
            export: "run".into(),
            arguments: Vec::new(),
        }],
        observed: ["memory", "global", "table"].map(String::from).into(),
        ignored: 0..0,
        configurations: vec![Options::default()],
        oracle: Oracle::Wasmi,
    };
    let findings = compare(platform, 0..WAYS.len() as u64 + 1, case)?;
    ensure!(
        (findings.failures.len(), findings.agreed) == (WAYS.len(), 1),
        "{findings}"
    );
    Ok(())
}
