//! The rows of async calls.

use bench_worker::block_on;
use wasmtime::{Linker, Module, Result, Store};

pub fn serve(action: &str, module: &Module) -> Result<()> {
    let mut linker = Linker::new(module.engine());
    linker.func_wrap_async("host", "add", |_, (a, b): (i32, i32)| {
        Box::new(async move {
            bench_worker::pend_once().await;
            a.wrapping_add(b)
        })
    })?;
    let mut store = Store::new(module.engine(), ());
    let instance = block_on(linker.instantiate_async(&mut store, module))?;
    if action == "async_call" {
        let add = instance.get_typed_func::<(i32, i32), i32>(&mut store, "add")?;
        bench_worker::serve_async_calls(async |sum, i| {
            add.call_async(&mut store, (sum, i)).await.unwrap()
        });
        return Ok(());
    }
    let prepare = instance.get_typed_func::<i32, ()>(&mut store, "prepare")?;
    let run = instance.get_typed_func::<(), ()>(&mut store, "run")?;
    let checksum = instance.get_typed_func::<(), i64>(&mut store, "checksum")?;
    block_on(prepare.call_async(&mut store, bench_worker::seed()))?;
    bench_worker::serve(
        store,
        |store| block_on(run.call_async(store, ())).unwrap(),
        |store| block_on(checksum.call_async(store, ())).unwrap(),
    );
    Ok(())
}
