//! Calls into components. The scripts pass only scalars, and get those, strings and handles back.

use anyhow::{Context, Result, bail};
use cargo_wasm_native::options::Options;
use cargo_wasm_native::wasm::component::{self, Entry, Function, Type};
use cargo_wasm_native::wasm::{self, Interface};
use wast::component::WastVal;
use wast::{WastArg, WastInvoke};

use crate::expectation;
use crate::native::protocol::{Command, Invocation, Value};

/// `None` for anything but a component.
pub fn describe(file: &[u8]) -> Option<Result<Interface, wasm::Error>> {
    let binary = wasm::to_binary(file).ok()?;
    let describe = || component::with_module(&binary, |it| it.interface(&Options::default()));
    wasmparser::Parser::is_component(&binary).then(describe)
}

/// With the type of its result.
fn find<'a>(
    it: &'a Interface,
    name: &str,
) -> Option<(&'a Function<Option<Entry>>, Option<&'a Type>)> {
    let world = it.world.as_ref()?;
    let groups = world.exports.iter().filter(|it| it.name.is_empty());
    let function = groups
        .flat_map(|it| &it.functions)
        .find(|it| it.name == name)?;
    Some((
        function,
        function.signature.result.map(|it| &world.types[it]),
    ))
}

pub fn flags(interface: &Interface, function: &str) -> Vec<String> {
    match find(interface, function) {
        Some((_, Some(Type::Flags(names)))) => names.clone(),
        _ => Vec::new(),
    }
}

pub fn invoke(instance: usize, interface: &Interface, call: &WastInvoke<'_>) -> Result<Command> {
    let (function, result) = find(interface, call.name).context("there is no such export")?;
    let entry = function
        .body
        .as_ref()
        .context("it is the host's own function")?;
    let position = |name: &String| interface.exports.iter().position(|it| it.name == *name);
    let types = &interface.world.as_ref().context("it is a component")?.types;
    let (result, detail) = match result {
        None => ("nothing".into(), 0),
        Some(Type::Own(it)) => (
            "own".into(),
            types[*it].resource_type().map_or(0, |it| it.0),
        ),
        Some(Type::Flags(names)) => (format!("flags{}", names.len()), 0),
        Some(other) => (format!("{other:?}"), 0),
    };
    let mut arguments = Vec::new();
    for argument in &call.args {
        match argument {
            WastArg::Component(WastVal::String(_)) => bail!("cannot pass a string"),
            WastArg::Component(value) => arguments.extend(values(value, &[])?),
            float => arguments.push(expectation::argument(float)?),
        }
    }
    let invocation = Invocation {
        entry: position(&entry.export).context("the module lacks the export")?,
        finish: entry.finish.as_ref().and_then(position),
        site: entry.site,
        result,
        detail,
    };
    Ok(Command::Invoke(instance, invocation, arguments))
}

/// A string is its characters.
pub fn values(value: &WastVal<'_>, flags: &[String]) -> Result<Vec<Value>> {
    Ok(vec![match *value {
        WastVal::Bool(it) => Value::I32(it.into()),
        WastVal::U8(it) => Value::I32(it.into()),
        WastVal::S8(it) => Value::I32(it as u32),
        WastVal::U16(it) => Value::I32(it.into()),
        WastVal::S16(it) => Value::I32(it as u32),
        WastVal::U32(it) => Value::I32(it),
        WastVal::S32(it) => Value::I32(it as u32),
        WastVal::U64(it) => Value::I64(it),
        WastVal::S64(it) => Value::I64(it as u64),
        WastVal::Char(it) => Value::I32(it.into()),
        WastVal::String(text) => return Ok(text.chars().map(|it| Value::I32(it.into())).collect()),
        WastVal::Flags(ref set) => {
            let bit = |name: &&str| flags.iter().position(|it| it == name).map(|it| 1 << it);
            Value::I32(
                set.iter()
                    .map(bit)
                    .sum::<Option<u32>>()
                    .context("no such flag")?,
            )
        }
        _ => bail!("cannot handle {value:?}"),
    }])
}
