fn main() {
    bench_worker::serve_calls(bench_worker::INSTANCES, |sum, i| {
        sum + guest::Instance::new().unwrap().read(i).unwrap()
    });
}
