fn main() {
    let model = std::env::var("LLAMA_MODEL").unwrap();
    let (folder, _) = model.rsplit_once('/').unwrap();
    let wasi = guest::Wasi::builder()
        .dir(folder, folder)
        .envs(std::env::vars().filter(|(name, _)| name.starts_with("LLAMA_")))
        .stderr(std::io::stderr())
        .build();
    let mut instance = guest::Instance::new(wasi.unwrap()).unwrap();
    instance.prepare(bench_worker::seed()).unwrap();
    bench_worker::serve(
        instance,
        |instance| instance.run().unwrap(),
        |instance| instance.checksum().unwrap(),
    );
}
