fn main() {
    bench_worker::serve_calls(1, |seed, _| {
        guest::Instance::new().unwrap().job(seed).unwrap()
    });
}
