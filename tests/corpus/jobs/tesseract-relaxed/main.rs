fn main() -> jobs::Result {
    let instance = tesseract_relaxed::Instance::new(())?;
    println!("{} pages", instance.memory().pages());
    Ok(())
}
