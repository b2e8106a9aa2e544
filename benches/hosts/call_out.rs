struct Host;

impl guest::Host for Host {
    fn add(_: &mut guest::Context<'_, Self>, a: i32, b: i32) -> Result<i32, guest::Trap> {
        Ok(a.wrapping_add(b))
    }
}

fn main() {
    let mut instance = guest::Instance::new(Host).unwrap();
    instance.prepare(bench_worker::seed()).unwrap();
    bench_worker::serve(
        instance,
        |instance| instance.run().unwrap(),
        |instance| instance.checksum().unwrap(),
    );
}
