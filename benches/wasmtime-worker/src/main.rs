//! Wasmtime with its default settings and the host's CPU features, as a worker.
//!
//! `wasmtime-worker MODE compile MODULE OUTPUT` precompiles a module.
//! `wasmtime-worker MODE HOST PRECOMPILED SEED` serves it as the file of that name in `hosts/` does.
//! Any other HOST is the name of a corpus job.

#[cfg(feature = "compiler")]
mod component;
mod job;
#[cfg(feature = "compiler")]
mod suspending;
mod wasi;

use wasmtime::{Config, Engine, Instance, Linker, Module, Result, Store, bail};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, mode, action, module, last] = arguments.as_slice() else {
        bail!("expected MODE, then compile MODULE OUTPUT or HOST PRECOMPILED SEED");
    };
    let engine = Engine::new(&config(mode)?)?;
    if action == "compile" {
        return compile(&engine, module, last);
    }
    #[cfg(feature = "compiler")]
    if action.starts_with("component-") {
        return component::serve(&engine, action, module);
    }
    // SAFETY: the benchmark passes a file that `compile` wrote, and never changes it afterwards.
    let module = unsafe { Module::deserialize_file(&engine, module)? };
    #[cfg(feature = "compiler")]
    if let "async_call" | "suspend" = action.as_str() {
        return suspending::serve(action, &module);
    }
    let mut linker = Linker::new(&engine);
    linker.func_wrap("host", "add", |a: i32, b: i32| a.wrapping_add(b))?;
    // Prism's constructors ask for a seed, which does not change its output.
    linker.func_wrap("wasi_snapshot_preview1", "random_get", |_: i32, _: i32| 0)?;
    if action == "llama" {
        wasi::define(&mut linker)?;
    }
    linker.define_unknown_imports_as_traps(&module)?;
    let linked = linker.instantiate_pre(&module)?;
    let instantiate = || -> Result<(Store<()>, Instance)> {
        let mut store = Store::new(&engine, ());
        if mode == "fuel" {
            store.set_fuel(u64::MAX)?;
        }
        let instance = linked.instantiate(&mut store)?;
        let constructors = instance.get_func(&mut store, "_initialize");
        if let Some(initialize) =
            constructors.or_else(|| instance.get_func(&mut store, "__wasm_call_ctors"))
        {
            initialize.typed::<(), ()>(&store)?.call(&mut store, ())?;
        }
        Ok((store, instance))
    };
    match action.as_str() {
        "run" | "call_out" | "llama" => {
            let (mut store, instance) = instantiate()?;
            let prepare = instance.get_typed_func::<i32, ()>(&mut store, "prepare")?;
            let run = instance.get_typed_func::<(), ()>(&mut store, "run")?;
            let checksum = instance.get_typed_func::<(), i64>(&mut store, "checksum")?;
            prepare.call(&mut store, bench_worker::seed())?;
            bench_worker::serve(
                store,
                |store| run.call(store, ()).unwrap(),
                |store| checksum.call(store, ()).unwrap(),
            );
        }
        "call_in" => {
            let (mut store, instance) = instantiate()?;
            let add = instance.get_typed_func::<(i32, i32), i32>(&mut store, "add")?;
            bench_worker::serve_calls(bench_worker::CALLS, |sum, i| {
                add.call(&mut store, (sum, i)).unwrap()
            });
        }
        "instantiate" => bench_worker::serve_calls(bench_worker::INSTANCES, |sum, i| {
            let (mut store, instance) = instantiate().unwrap();
            let read = instance.get_typed_func::<i32, i32>(&mut store, "read");
            sum + read.unwrap().call(&mut store, i).unwrap()
        }),
        // It has no snapshots, so in each of these rows it starts anew.
        "start" | "restore" | "preinitialized" => bench_worker::serve_calls(1, |seed, _| {
            let (mut store, instance) = instantiate().unwrap();
            let init = instance.get_typed_func::<(), ()>(&mut store, "init");
            init.unwrap().call(&mut store, ()).unwrap();
            let job = instance.get_typed_func::<i32, i32>(&mut store, "job");
            job.unwrap().call(&mut store, seed).unwrap()
        }),
        job => bench_jobs::serve(job, || job::Guest::new(instantiate().unwrap())),
    }
    Ok(())
}

fn config(mode: &str) -> Result<Config> {
    let mut config = Config::new();
    match mode {
        "default" => {}
        // What `bounds = "explicit"` promises: no signals and no large reservation.
        "explicit" => {
            config
                .signals_based_traps(false)
                .memory_reservation(0)
                .memory_guard_size(0);
        }
        "fuel" => _ = config.consume_fuel(true),
        "without-gc" => {
            #[cfg(feature = "compiler")]
            config
                .gc_support(false)
                .wasm_gc(false)
                .wasm_threads(false)
                .wasm_exceptions(false);
        }
        _ => bail!("no such mode: {mode}"),
    }
    Ok(config)
}

#[cfg(feature = "compiler")]
fn compile(engine: &Engine, module: &str, output: &str) -> Result<()> {
    let precompiled = match module.ends_with("component.wat") {
        true => engine.precompile_component(&std::fs::read(module)?)?,
        false => engine.precompile_module(&std::fs::read(module)?)?,
    };
    Ok(std::fs::write(output, precompiled)?)
}

#[cfg(not(feature = "compiler"))]
fn compile(_: &Engine, _: &str, _: &str) -> Result<()> {
    bail!("this is the runtime-only build")
}
