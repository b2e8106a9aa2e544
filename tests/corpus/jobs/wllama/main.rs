fn main() -> jobs::Result {
    let instance = wllama::Instance::new(wllama::Wasi::default())?;
    println!("{} pages", instance.memory().pages());
    Ok(())
}
