//! The rows of `hosts/component.rs`, through `bindgen!`.

use bench_worker::{CALLS, INSTANCES, LIST_CALLS, serve_calls};
use wasmtime::component::{self, Linker};
use wasmtime::{Engine, Result, Store};

component::bindgen!({ path: "../guests/component.wit" });

pub fn serve(engine: &Engine, row: &str, precompiled: &str) -> Result<()> {
    // SAFETY: the benchmark passes a file that `compile` wrote, and never changes it afterwards.
    let component = unsafe { component::Component::deserialize_file(engine, precompiled)? };
    let linked = ComponentPre::new(Linker::new(engine).instantiate_pre(&component)?)?;
    let instantiate = || {
        let mut store = Store::new(engine, ());
        (linked.instantiate(&mut store).unwrap(), store)
    };
    let (it, mut store) = instantiate();
    let points = bench_worker::points(|x, y, weight, visible| Point {
        x,
        y,
        weight,
        visible,
    });
    match row {
        "component-numbers" => {
            serve_calls(CALLS, |sum, i| it.call_add(&mut store, sum, i).unwrap())
        }
        "component-string" => serve_calls(CALLS, |sum, _| {
            let text = std::hint::black_box("hello, world");
            sum + it.call_echo(&mut store, text).unwrap().len() as i32
        }),
        "component-records" => serve_calls(LIST_CALLS, |sum, _| {
            sum.wrapping_add(it.call_total(&mut store, &points).unwrap())
        }),
        _ => serve_calls(INSTANCES, |sum, i| {
            let (it, mut store) = instantiate();
            it.call_add(&mut store, sum, i).unwrap()
        }),
    }
    Ok(())
}
