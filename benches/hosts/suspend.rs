use bench_worker::block_on;

struct Host;

impl guest::Host for Host {
    async fn add(_: &mut guest::Context<'_, Self>, a: i32, b: i32) -> Result<i32, guest::Trap> {
        bench_worker::pend_once().await;
        Ok(a.wrapping_add(b))
    }
}

fn main() {
    let mut instance = block_on(guest::Instance::new(Host)).unwrap();
    block_on(instance.prepare(bench_worker::seed())).unwrap();
    bench_worker::serve(
        instance,
        |instance| block_on(instance.run()).unwrap(),
        |instance| block_on(instance.checksum()).unwrap(),
    );
}
