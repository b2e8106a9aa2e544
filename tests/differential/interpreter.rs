//! Answers the runner's commands with wasmi, which shares no code with our compiler or runtime.

use anyhow::{Context, Result, bail};
use wasmi::errors::{ErrorKind, InstantiationError};
use wasmi::{
    Config, Engine, Extern, ExternType, F32, F64, Func, Global, Instance, Memory, Module, Nullable,
    Ref, RefType, Store, Table, TrapCode, Val, ValType,
};

use crate::case::{Call, Case};
use crate::native::protocol::{Command, Reply, STAND_IN_SEED, Value, mix, mix_values};

const FUEL_PER_CALL: u64 = 200_000;
/// Far less than native code reaches, so that it never overflows where wasmi does not.
const CALL_DEPTH: usize = 200;

/// The calls that end, and the replies to the case's commands for them. After a failed
/// instantiation there is one reply, and after a start function that does not end, none.
pub fn run(case: &Case) -> Result<(Vec<Call>, Vec<Reply>)> {
    let mut config = Config::default();
    config
        .consume_fuel(true)
        .set_max_recursion_depth(CALL_DEPTH);
    config
        .wasm_wide_arithmetic(true)
        .wasm_custom_page_sizes(true);
    let module = Module::new(&Engine::new(&config), &case.wasm).context("wasmi refuses it")?;
    let mut calls = case.calls.clone();
    loop {
        match attempt(&module, &case.commands("", &calls))? {
            Attempt::Finished(replies) => return Ok((calls, replies)),
            // Where a call was cut short is arbitrary, so all starts over without it.
            Attempt::Exhausted { call } => drop(calls.remove(call)),
        }
    }
}

enum Attempt {
    Finished(Vec<Reply>),
    Exhausted { call: usize },
}

fn attempt(module: &Module, commands: &[Command]) -> Result<Attempt> {
    let mut store = Store::new(module.engine(), 0u64);
    store.set_fuel(FUEL_PER_CALL)?;
    let imports = stand_ins(&mut store, module)?;
    let instance = match Instance::new(&mut store, module, &imports) {
        Ok(instance) => instance,
        Err(error) => return Ok(Attempt::Finished(Vec::from_iter(trap(error)?))),
    };
    let (mut replies, mut call) = (Vec::new(), 0);
    for command in commands {
        replies.push(match command {
            Command::Call(_, name, arguments) => {
                let func = instance
                    .get_func(&store, name)
                    .context("no such function")?;
                let Some(reply) = invoke(&mut store, func, arguments)? else {
                    return Ok(Attempt::Exhausted { call });
                };
                call += 1;
                reply
            }
            Command::Read(_, name, ignored) => match instance.get_export(&store, name) {
                Some(Extern::Memory(memory)) => Reply::memory(memory.data(&store), ignored.clone()),
                Some(Extern::Global(global)) => Reply::Values(vec![to_value(&global.get(&store))]),
                Some(Extern::Table(table)) => {
                    let entries = (0..).map_while(|index| table.get(&store, index));
                    Reply::table(&entries.map(|it| to_value(&it.into())).collect::<Vec<_>>())
                }
                _ => bail!("{name:?} has no state"),
            },
            Command::HostLog(_) => Reply::Values(vec![Value::I64(*store.data())]),
            _ => Reply::DONE,
        });
    }
    Ok(Attempt::Finished(replies))
}

fn invoke(store: &mut Store<u64>, func: Func, arguments: &[Value]) -> Result<Option<Reply>> {
    let ty = func.ty(&*store);
    let arguments: Vec<_> = (arguments.iter().zip(ty.params()))
        .map(|(value, ty)| to_val(*value, *ty))
        .collect();
    let mut results: Vec<_> = ty.results().iter().map(|ty| derive(*ty, 0)).collect();
    store.set_fuel(FUEL_PER_CALL)?;
    match func.call(store, &arguments, &mut results) {
        Ok(()) => Ok(Some(Reply::Values(results.iter().map(to_value).collect()))),
        Err(error) => trap(error),
    }
}

/// `None` if it ran out of fuel or of stack.
fn trap(error: wasmi::Error) -> Result<Option<Reply>> {
    let code = match error.kind() {
        ErrorKind::Instantiation(InstantiationError::ElementSegmentDoesNotFit { .. }) => {
            Some(TrapCode::TableOutOfBounds)
        }
        _ => error.as_trap_code(),
    };
    let kind = match code {
        Some(TrapCode::OutOfFuel | TrapCode::StackOverflow) => return Ok(None),
        Some(TrapCode::UnreachableCodeReached) => "Unreachable",
        Some(TrapCode::MemoryOutOfBounds) => "MemoryOutOfBounds",
        Some(TrapCode::TableOutOfBounds) => "TableOutOfBounds",
        Some(TrapCode::IndirectCallToNull) => "UninitializedElement",
        Some(TrapCode::IntegerDivisionByZero) => "DivisionByZero",
        Some(TrapCode::IntegerOverflow) => "IntegerOverflow",
        Some(TrapCode::BadConversionToInteger) => "InvalidConversion",
        Some(TrapCode::BadSignature) => "IndirectCallTypeMismatch",
        _ => bail!("wasmi failed: {error}"),
    };
    Ok(Some(Reply::Trap(kind.into())))
}

fn stand_ins(store: &mut Store<u64>, module: &Module) -> Result<Vec<Extern>> {
    let (mut imports, mut functions) = (Vec::new(), 0..);
    for import in module.imports() {
        imports.push(match import.ty() {
            ExternType::Memory(ty) => Memory::new(&mut *store, *ty)?.into(),
            ExternType::Table(ty) => {
                let null = match ty.element() {
                    RefType::Func => Ref::Func(Nullable::Null),
                    RefType::Extern => Ref::Extern(Nullable::Null),
                };
                Table::new(&mut *store, *ty, null)?.into()
            }
            ExternType::Global(ty) => {
                let value = derive(ty.content(), STAND_IN_SEED);
                Global::new(&mut *store, value, ty.mutability()).into()
            }
            ExternType::Func(ty) => {
                let (number, types) = (functions.next().unwrap(), ty.results().to_vec());
                Func::new(
                    &mut *store,
                    ty.clone(),
                    move |mut caller, arguments, results| {
                        let arguments: Vec<_> = arguments.iter().map(to_value).collect();
                        let log = mix_values(mix(*caller.data(), number), &arguments);
                        *caller.data_mut() = log;
                        for ((result, ty), index) in results.iter_mut().zip(&types).zip(0..) {
                            *result = derive(*ty, mix(log, index));
                        }
                        Ok(())
                    },
                )
                .into()
            }
        });
    }
    Ok(imports)
}

fn derive(ty: ValType, seed: u64) -> Val {
    to_val(to_value(&Val::default_for_ty(ty)).derive(seed), ty)
}

fn to_val(value: Value, ty: ValType) -> Val {
    match value {
        Value::I32(bits) => Val::I32(bits as i32),
        Value::I64(bits) => Val::I64(bits as i64),
        Value::F32(bits) => Val::F32(F32::from_bits(bits)),
        Value::F64(bits) => Val::F64(F64::from_bits(bits)),
        Value::V128(bits) => Val::V128(bits.into()),
        Value::Null => Val::default_for_ty(ty),
        other => panic!("a case passes only null references, not {other:?}"),
    }
}

fn to_value(val: &Val) -> Value {
    match val {
        Val::I32(value) => Value::I32(*value as u32),
        Val::I64(value) => Value::I64(*value as u64),
        Val::F32(value) => Value::F32(value.to_bits()),
        Val::F64(value) => Value::F64(value.to_bits()),
        Val::V128(value) => Value::V128(value.as_u128()),
        Val::FuncRef(Nullable::Val(_)) => Value::Func,
        Val::FuncRef(Nullable::Null) | Val::ExternRef(Nullable::Null) => Value::Null,
        Val::ExternRef(Nullable::Val(_)) => unreachable!("only the host could have made one"),
    }
}
