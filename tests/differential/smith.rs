//! Cases made of wasm-smith's modules.

use arbitrary::Unstructured;
use cargo_wasm_native::abi::{ExternType, MemoryType, ValType};
use cargo_wasm_native::options::Options;
use cargo_wasm_native::wasm::Module;
use fastrand::Rng;
use wasm_encoder::{BlockType, Encode, InstructionSink, RawSection, SectionId};
use wasm_smith::{Config, InstructionKind, InstructionKinds, MemoryOffsetChoices};
use wasmparser::{BinaryReader, Operator, Payload, TypeRef};

use crate::case::{Call, Case, Oracle, configurations};
use crate::native::protocol::Value;

const CALLS_PER_FUNCTION: usize = 3;
/// Loop iterations and calls, few enough that no recursion overflows the stack.
const FUEL: u32 = 500;

pub fn case(seed: u64, oracle: Oracle) -> Case {
    let rng = &mut Rng::with_seed(seed);
    let wasm = module(rng, oracle);
    let parsed = Module::parse(&wasm).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    let (mut calls, mut observed, mut kept) = (Vec::new(), Vec::new(), Vec::new());
    // What is not exported may be folded, inlined or dropped, so some modules hide a part.
    let hides = rng.bool();
    for export in parsed.interface(&Options::default()).exports {
        match export.ty {
            ExternType::Table(_) if hides => continue,
            ExternType::Func(_) | ExternType::Global(_) if hides && rng.u8(..3) == 0 => continue,
            ExternType::Func(ty) => calls.extend((0..CALLS_PER_FUNCTION).map(|_| Call {
                export: export.name.clone(),
                arguments: ty.params.iter().map(|ty| argument(rng, *ty)).collect(),
            })),
            ExternType::Tag(_) => {}
            _ => observed.push(export.name.clone()),
        }
        kept.push(export.name);
    }
    rng.shuffle(&mut calls);
    let options = Options {
        // The others may leave a dead stack frame unwritten, and relaxed SIMD to the CPU.
        exact: oracle == Oracle::FirstConfiguration || rng.bool(),
        interruptible: rng.u8(..4) == 0,
        mask_addresses: seed % 5 == 2,
        plainest: seed % 7 == 3,
        exports: hides.then(|| kept.into_iter().collect()),
        ..Options::default()
    };
    let family = match oracle {
        Oracle::Wasmi => "wasmi",
        Oracle::FirstConfiguration => "proposals",
    };
    Case {
        name: format!("{family}-{seed}"),
        wasm,
        calls,
        observed,
        ignored: 0..0,
        configurations: configurations(&options),
        oracle,
    }
}

/// A module that the oracle can run.
pub fn module(rng: &mut Rng, oracle: Oracle) -> Vec<u8> {
    loop {
        let mut entropy = vec![0; rng.usize(2000..8000)];
        rng.fill(&mut entropy);
        let config = config(rng, oracle);
        let Ok(mut module) = wasm_smith::Module::new(config, &mut Unstructured::new(&entropy))
        else {
            continue;
        };
        // Counting fuel changes every loop and function, so wasmi also gets modules without it.
        let fuel = (oracle == Oracle::FirstConfiguration || rng.bool())
            .then(|| module.ensure_termination(FUEL).expect("its code is valid"));
        let wasm = module.to_bytes();
        // Most of the others trap at once, but a few of them are worth having.
        if !may_sleep(&wasm) && (is_lively(&wasm) || rng.u8(..40) == 0) {
            return adapt(&wasm, fuel).expect("it is valid");
        }
    }
}

fn config(rng: &mut Rng, oracle: Oracle) -> Config {
    use InstructionKind::*;
    let beyond_wasmi = oracle == Oracle::FirstConfiguration;
    // With everything allowed at once, vector instructions would crowd out the rest.
    let optional = [Numeric, Vector, VectorInt, Reference, Table, Memory];
    let mut kinds = vec![NumericInt, Parametric, Variable, MemoryInt, Control];
    kinds.extend(optional.into_iter().filter(|_| rng.bool()));
    // A segment at a random offset seldom fits, and then nothing else runs.
    let disallow_traps = rng.bool();
    let segments = if disallow_traps || rng.u8(..4) == 0 {
        3
    } else {
        0
    };
    Config {
        allowed_instructions: InstructionKinds::new(&kinds),
        canonicalize_nans: true,
        disallow_traps,
        export_everything: true,
        allow_start_export: rng.u8(..8) == 0,
        gc_enabled: false,
        compact_imports_enabled: false,
        exceptions_enabled: beyond_wasmi,
        threads_enabled: beyond_wasmi && rng.bool(),
        relaxed_simd_enabled: false,
        memory64_enabled: rng.u8(..3) == 0,
        custom_page_sizes_enabled: rng.u8(..6) == 0,
        branch_hinting_enabled: rng.bool(),
        min_types: 2,
        max_types: 8,
        max_imports: rng.usize(..6),
        min_funcs: 2,
        max_funcs: 8,
        min_globals: 2,
        max_globals: 8,
        min_tags: usize::from(beyond_wasmi),
        max_tags: 3,
        min_memories: 1,
        max_memories: rng.usize(1..3),
        max_tables: 2,
        max_data_segments: segments,
        max_element_segments: segments,
        max_elements: 10,
        max_instructions: [30, 100, 400][rng.usize(..3)],
        memory_max_size_required: true,
        max_memory32_bytes: 3 << 16,
        max_memory64_bytes: 3 << 16,
        memory_offset_choices: MemoryOffsetChoices(95, 4, 1),
        table_max_size_required: true,
        max_table_elements: 40,
        ..Config::default()
    }
}

/// Mostly small numbers, which make addresses and indices, and the edges of each type.
fn argument(rng: &mut Rng, ty: ValType) -> Value {
    let mut integer = |bits: u32| match rng.u8(..6) {
        0 | 1 => rng.u64(..20),
        2 => rng.u64(..1 << 16),
        3 => (1u64 << rng.u32(..bits)).wrapping_add(rng.i64(-2..3) as u64),
        4 => rng.i64(-9..0) as u64,
        _ => rng.u64(..),
    };
    match ty {
        ValType::I32 => Value::I32(integer(32) as u32),
        ValType::I64 => Value::I64(integer(64)),
        ValType::F32 => Value::F32((integer(64) as i64 as f32 / 2.0).to_bits()),
        ValType::F64 => Value::F64((integer(64) as i64 as f64 / 2.0).to_bits()),
        ValType::V128 => Value::V128(u128::from(integer(64)) << 64 | u128::from(integer(64))),
        _ => Value::Null,
    }
}

fn payloads(wasm: &[u8]) -> impl Iterator<Item = Payload<'_>> {
    (wasmparser::Parser::new(0).parse_all(wasm)).map(|payload| payload.expect("it is valid"))
}

fn may_sleep(wasm: &[u8]) -> bool {
    payloads(wasm).any(|payload| {
        let Payload::CodeSectionEntry(body) = payload else {
            return false;
        };
        let mut operators = body.get_operators_reader().unwrap().into_iter().flatten();
        operators.any(|operator| {
            use Operator::{MemoryAtomicWait32, MemoryAtomicWait64};
            matches!(
                operator,
                MemoryAtomicWait32 { .. } | MemoryAtomicWait64 { .. }
            )
        })
    })
}

/// Whether it has a fair amount of code, and memories that hold something.
fn is_lively(wasm: &[u8]) -> bool {
    let module = Module::parse(wasm).expect("it is valid");
    let code = payloads(wasm).find_map(|payload| match payload {
        Payload::CodeSectionStart { size, .. } => Some(size),
        _ => None,
    });
    let holds_enough = |ty: &MemoryType| ty.minimum << ty.page_size_log2 >= 1024;
    code.is_some_and(|bytes| bytes >= 300) && module.memories.iter().all(holds_enough)
}

fn adapt(wasm: &[u8], fuel: Option<u32>) -> wasmparser::Result<Vec<u8>> {
    let mut module = wasm_encoder::Module::new();
    for (id, range) in payloads(wasm).filter_map(|payload| payload.as_section()) {
        let section = &wasm[range.start as usize..range.end as usize];
        let data = &match fuel {
            Some(global) if id == SectionId::Code as u8 => refuel_at_traps(section, global)?,
            _ if id == SectionId::Import as u8 => rename_imports(section)?,
            _ => section.to_vec(),
        };
        module.section(&RawSection { id, data });
    }
    Ok(module.finish())
}

/// Makes the trap for lack of fuel also refill it, so that one endless loop does not make every
/// later call trap.
fn refuel_at_traps(section: &[u8], global: u32) -> wasmparser::Result<Vec<u8>> {
    let (mut test, mut refill) = (Vec::new(), Vec::new());
    (InstructionSink::new(&mut test).global_get(global).i32_eqz()).if_(BlockType::Empty);
    (InstructionSink::new(&mut refill).i32_const(FUEL as i32)).global_set(global);
    let (mut reader, mut changed) = (BinaryReader::new(section, 0), Vec::new());
    let count = reader.read_var_u32()?;
    count.encode(&mut changed);
    for _ in 0..count {
        let (size, mut body) = (reader.read_var_u32()?, Vec::new());
        for byte in reader.read_bytes(size as usize)? {
            body.push(*byte);
            if body.ends_with(&test) {
                body.extend(&refill);
            }
        }
        body.encode(&mut changed);
    }
    Ok(changed)
}

/// wasm-smith often gives one name to imports of different kinds, which nothing can satisfy.
fn rename_imports(section: &[u8]) -> wasmparser::Result<Vec<u8>> {
    let (mut reader, mut renamed) = (BinaryReader::new(section, 0), Vec::new());
    let count = reader.read_var_u32()?;
    count.encode(&mut renamed);
    for index in 0..count {
        for name in ["host".into(), index.to_string()] {
            reader.read_string()?;
            name.encode(&mut renamed);
        }
        let start = reader.current_position();
        reader.read::<TypeRef>()?;
        renamed.extend(&section[start..reader.current_position()]);
    }
    Ok(renamed)
}
