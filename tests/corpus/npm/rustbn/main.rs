fn main() -> jobs::Outcome {
    let mut curve = rustbn::Instance::new()?;
    let point = format!("{:064x}{:064x}", 1, 2);
    println!("{}", curve.ec_add(&point.repeat(2))?);
    println!("{}", curve.ec_mul(&format!("{point}{:064x}", 12345))?);
    Ok(())
}
