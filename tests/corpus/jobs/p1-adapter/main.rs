fn main() -> jobs::Result {
    let instance = p1_adapter::Instance::new(())?;
    println!("{} pages", instance.memory().pages());
    Ok(())
}
