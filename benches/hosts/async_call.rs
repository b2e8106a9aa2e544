fn main() {
    let mut instance = bench_worker::block_on(guest::Instance::new()).unwrap();
    bench_worker::serve_async_calls(async |sum, i| instance.add(sum, i).await.unwrap());
}
