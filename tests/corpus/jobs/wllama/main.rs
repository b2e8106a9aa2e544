use wllama::{Context, Env, Instance, Trap, Wasi};

struct OneThread(Wasi);

impl AsRef<Wasi> for OneThread {
    fn as_ref(&self) -> &Wasi {
        &self.0
    }
}

/// WASI is built in only for 32-bit modules.
impl wllama::WasiSnapshotPreview1 for OneThread {
    fn environ_sizes_get(cx: &mut Context<'_, Self>, count: i64, size: i64) -> Result<i32, Trap> {
        cx.memory_mut().store(count, 0u64)?;
        cx.memory_mut().store(size, 0u64).map(|()| 0)
    }

    fn environ_get(_: &mut Context<'_, Self>, _: i64, _: i64) -> Result<i32, Trap> {
        Ok(0)
    }
}

impl Env for OneThread {
    fn emscripten_init_main_thread_js(_: &mut Context<'_, Self>, _: i64) -> Result<(), Trap> {
        Ok(())
    }

    fn emscripten_thread_mailbox_await(_: &mut Context<'_, Self>, _: i64) -> Result<(), Trap> {
        Ok(())
    }
}

fn main() -> jobs::Result {
    let instance = Instance::new(OneThread(Wasi::default()))?;
    println!("{} pages", instance.memory().pages());
    Ok(())
}
