fn main() {
    let mut instance = guest::Instance::new().unwrap();
    bench_worker::serve_calls(bench_worker::CALLS, |sum, i| instance.add(sum, i).unwrap());
}
