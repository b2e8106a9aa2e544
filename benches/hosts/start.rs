fn main() {
    bench_worker::serve_calls(1, |seed, _| {
        let mut instance = guest::Instance::new().unwrap();
        instance.init().unwrap();
        instance.job(seed).unwrap()
    });
}
