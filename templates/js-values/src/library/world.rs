//! What reaches outside the instance: clocks, random numbers and the console.

use std::io::Write;
use std::sync::LazyLock;
use std::time::{Instant, SystemTime};

use runtime::Trap;

use super::arrays::view_of;
use super::{Args, Native, class, function, namespace, wrong_receiver};
use crate::error::{Completion, printable, unsupported};
use crate::realm::Js;
use crate::value::{Cell, Value};

pub static GLOBALS: &[Native] = &[
    class(
        "Date",
        new_date,
        &[function("now", |_, _, _| Ok(Value::Number(now())))],
    ),
    namespace("performance", &[function("now", elapsed)]),
    namespace("crypto", &[function("getRandomValues", fill_randomly)]),
    namespace("Math", MATH),
    namespace("console", CONSOLE),
];

pub static DATE: &[Native] = &[
    function("getTime", |js, this, _| match js.cell(this) {
        &Cell::Date(time) => Ok(Value::Number(time)),
        _ => wrong_receiver(js),
    }),
    // A guest lives in UTC.
    function("getTimezoneOffset", |_, _, _| Ok(Value::Number(0.0))),
];

static MATH: &[Native] = &[
    function("random", |_, _, _| {
        let bits = getrandom::u64().map_err(Trap::host)? >> 11;
        Ok(Value::Number(bits as f64 / (1u64 << 53) as f64))
    }),
    function("floor", |js, _, args| map(js, args, f64::floor)),
    function("ceil", |js, _, args| map(js, args, f64::ceil)),
    function("trunc", |js, _, args| map(js, args, f64::trunc)),
    function("abs", |js, _, args| map(js, args, f64::abs)),
    function("sqrt", |js, _, args| map(js, args, f64::sqrt)),
    function("fround", |js, _, args| map(js, args, |it| it as f32 as f64)),
];

static CONSOLE: &[Native] = &[
    function("log", log),
    function("debug", log),
    function("info", log),
    function("warn", log),
    function("error", log),
];

fn map(js: &mut Js, args: Args, function: fn(f64) -> f64) -> Completion {
    Ok(Value::Number(function(js.to_number(args.at(0))?)))
}

fn now() -> f64 {
    let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since.as_millis() as f64
}

fn elapsed(_: &mut Js, _: Value, _: Args) -> Completion {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    Ok(Value::Number(START.elapsed().as_micros() as f64 / 1000.0))
}

fn new_date(js: &mut Js, _: Value, args: Args) -> Completion {
    js.create(Cell::Date(match *args.0 {
        [] => now(),
        [Value::Number(time)] if time.abs() <= 8.64e15 => time.trunc(),
        [Value::Number(_)] => f64::NAN,
        _ => unsupported("a date from text or from its parts")?,
    }))
}

fn fill_randomly(js: &mut Js, _: Value, args: Args) -> Completion {
    let view = view_of(js, args.at(0))?;
    if view.bytes() > 65536 {
        return js.throw("Error", "The requested length exceeds 65,536 bytes");
    }
    let mut bytes = vec![0; view.bytes()];
    getrandom::fill(&mut bytes).map_err(Trap::host)?;
    js.write(view, 0, &bytes).map(|()| args.at(0))
}

/// Writes a line to standard error. What a panic hook writes becomes the next trap's message instead.
fn log(js: &mut Js, _: Value, args: Args) -> Completion {
    let parts = args.0.iter().map(|&it| match it {
        Value::Object(_) => js.debug_text(it),
        _ => js.to_text(it),
    });
    let line = parts.collect::<Completion<Vec<_>>>()?.join(" ");
    if js.realm.running_calls > 0 && line.starts_with("panicked at ") {
        let message = line.rsplit_once("\n\nStack:").map_or(&*line, |it| it.0);
        js.realm.panic = Some(message.to_owned());
    } else {
        // As in Node, a console that cannot be written to fails nothing.
        _ = writeln!(std::io::stderr(), "{}", printable(&line));
    }
    Ok(Value::Undefined)
}
