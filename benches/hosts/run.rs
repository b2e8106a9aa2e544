fn main() {
    let mut instance = guest::Instance::new().unwrap();
    instance.prepare(bench_worker::seed()).unwrap();
    bench_worker::serve(
        instance,
        |instance| instance.run().unwrap(),
        |instance| instance.checksum().unwrap(),
    );
}
