//! Fuel: that no pass changes it or where it runs out, and that it counts what it claims to.

use std::convert::Infallible;
use std::ops::Range;

use anyhow::{Result, ensure};
use cargo_wasm_native::options::Options;
use cargo_wasm_native::wasm::Module;
use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{
    CodeSection, ConstExpr, ExportKind, ExportSection, GlobalSection, GlobalType, ValType,
};
use wasmparser::Operator;

use crate::case::{Case, Oracle};
use crate::native::protocol::{Command, Linking, Reply, Value};
use crate::native::{self, Platform, SharedObject};
use crate::{compare, loops_and_checks, shapes, smith};

/// Of any size up to one that no stack is too small for.
pub fn budget(seed: u64) -> u64 {
    let mut random = fastrand::Rng::with_seed(seed);
    let bits = random.u32(4..=20).min(16);
    random.u64(1 << (bits - 1)..1 << bits)
}

fn generate(seed: u64) -> Case {
    match seed % 6 {
        0 => smith::case(seed, Oracle::Wasmi),
        1 => smith::case(seed, Oracle::FirstConfiguration),
        2 => loops_and_checks::case(seed, Oracle::FirstConfiguration),
        3 => shapes::kernels(seed / 6 * 4),
        _ => shapes::case(seed / 6 * 2 + seed % 2),
    }
}

/// Every second configuration also pauses, which must change no register.
pub fn is_the_same_everywhere(platform: &Platform, seeds: Range<u64>) -> Result<()> {
    let findings = compare::compare(platform, seeds, |seed| {
        let mut case = generate(seed);
        (case.name, case.oracle) = (format!("fuel-{seed}"), Oracle::FirstConfiguration);
        for (options, number) in case.configurations.iter_mut().zip(0u64..) {
            options.fuel = true;
            options.is_async = (number.count_ones() as u64 + seed / 6) % 2 == 1;
        }
        case
    })?;
    println!("{findings}; rewrites: {:?}", findings.rewrites);
    findings.verdict()?;
    let has_fired = |name: &&str| findings.rewrites.get(*name).is_some_and(|it| *it > 0);
    let reshaping = [
        "inline",
        "unroll",
        "vectorize",
        "loop-pointers",
        "thread-jumps",
    ];
    ensure!(
        reshaping.iter().all(has_fired),
        "fuel has kept a pass from firing"
    );
    Ok(())
}

const COUNT: &str = "instructions";
/// What an instruction costs together with those that count it.
const COUNTED: u64 = 5;

/// Has each instruction that costs fuel add one to a new global. Bulk instructions go.
struct Counting(u32);

impl Reencode for Counting {
    type Error = Infallible;

    fn parse_global_section(
        &mut self,
        globals: &mut GlobalSection,
        section: wasmparser::GlobalSectionReader<'_>,
    ) -> Result<(), reencode::Error> {
        reencode::utils::parse_global_section(self, globals, section)?;
        let ty = GlobalType {
            val_type: ValType::I64,
            mutable: true,
            shared: false,
        };
        globals.global(ty, &ConstExpr::i64_const(0));
        Ok(())
    }

    fn parse_export_section(
        &mut self,
        exports: &mut ExportSection,
        section: wasmparser::ExportSectionReader<'_>,
    ) -> Result<(), reencode::Error> {
        exports.export(COUNT, ExportKind::Global, self.0);
        reencode::utils::parse_export_section(self, exports, section)
    }

    fn parse_function_body(
        &mut self,
        code: &mut CodeSection,
        body: wasmparser::FunctionBody<'_>,
    ) -> Result<(), reencode::Error> {
        use Operator::*;
        let mut function = self.new_function_with_parsed_locals(&body)?;
        for operator in body.get_operators_reader()? {
            let (cost, operators) = match operator? {
                free @ (Nop | Unreachable | Block { .. } | Loop { .. } | Else | End) => {
                    (0, vec![free])
                }
                free @ TryTable { .. } => (0, vec![free]),
                MemoryCopy { .. } | MemoryFill { .. } | MemoryInit { .. } => (1, vec![Drop; 3]),
                TableCopy { .. } | TableFill { .. } | TableInit { .. } => (1, vec![Drop; 3]),
                other => (1, vec![other]),
            };
            for operator in operators {
                if cost > 0 {
                    let mut sink = function.instructions();
                    sink.global_get(self.0)
                        .i64_const(1)
                        .i64_add()
                        .global_set(self.0);
                }
                function.instruction(&self.instruction(operator)?);
            }
        }
        code.function(&function);
        Ok(())
    }
}

/// A module that counts its own instructions must agree with its fuel in each call that returns.
pub fn counts_instructions(platform: &Platform, seeds: Range<u64>) -> Result<()> {
    const BUDGET: u64 = 100_000;
    let (mut libraries, mut sessions) = (Vec::new(), Vec::new());
    for seed in seeds {
        let case = generate(seed / 3 * 6 + seed % 3);
        let globals = Module::parse(&case.wasm)?.globals;
        if globals.iter().all(|it| it.value.is_none()) {
            continue;
        }
        let mut counting = wasm_encoder::Module::new();
        let parser = wasmparser::Parser::new(0);
        Counting(globals.len() as u32).parse_core_module(&mut counting, parser, &case.wasm)?;
        let (symbol, cpus) = (format!("counting_{seed}"), &platform.cpus[..1]);
        let options = Options {
            fuel: true,
            ..Options::default()
        };
        let wasm = counting.finish();
        libraries.push(native::compile(
            &wasm,
            &options,
            &platform.target,
            cpus,
            &symbol,
        )?);
        let steps = (case.calls.into_iter()).map(|it| Command::Call(0, it.export, it.arguments));
        let steps = [Command::Instantiate(symbol, Linking::StandIns)]
            .into_iter()
            .chain(steps);
        let read = || Command::Read(0, COUNT.into(), 0..0);
        let steps = steps.flat_map(|step| [step, read(), Command::Refuel(0, BUDGET)]);
        sessions.push(Vec::from_iter(
            [Command::Store(cpus[0] as u64)].into_iter().chain(steps),
        ));
    }
    let linked = SharedObject::link(platform, libraries.iter().map(|it| &it.archive[..]))?;
    let number = |reply: &Reply| match reply {
        Reply::Values(values) if let [Value::I64(number)] = values[..] => Some(number),
        _ => None,
    };
    let mut instructions = 0;
    for (commands, replies) in sessions.iter().zip(linked.run(&sessions)?) {
        for [before, step] in replies[1..].as_chunks::<3>().0.array_windows() {
            if let (Reply::Values(_), [Some(from), Some(to), Some(left)]) =
                (&step[0], [&before[1], &step[1], &step[2]].map(number))
            {
                let (ran, used) = (to - from, BUDGET - left);
                ensure!(
                    used == COUNTED * ran,
                    "`{}` used {used} for {ran}",
                    commands[1]
                );
                instructions += ran;
            }
        }
    }
    ensure!(instructions > 1000, "only {instructions} instructions ran");
    Ok(())
}
