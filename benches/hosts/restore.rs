fn main() {
    let mut instance = guest::Instance::new().unwrap();
    instance.init().unwrap();
    let ready = instance.take_snapshot().unwrap();
    bench_worker::serve_calls(1, |seed, _| {
        let answer = instance.job(seed).unwrap();
        instance.restore_snapshot(&ready).unwrap();
        answer
    });
}
