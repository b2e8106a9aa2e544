fn main() -> jobs::Result {
    let instance = webp_enc_simd::Instance::new(())?;
    println!("{} pages", instance.memory().pages());
    Ok(())
}
