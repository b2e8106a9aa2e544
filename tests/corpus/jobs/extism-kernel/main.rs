fn main() -> jobs::Result {
    let mut kernel = extism_kernel::Instance::new()?;
    let (a, b) = (kernel.alloc(100)?, kernel.alloc(2_000_000)?);
    kernel.store_u64(b, 0x1122_3344_5566_7788)?;
    print!(
        "{a} {b} {} {} {} ",
        kernel.length(a)?,
        kernel.length(b)?,
        kernel.load_u8(b + 1)?
    );
    kernel.free(a)?;
    println!("{} {}", kernel.alloc(40)?, kernel.memory().pages());
    Ok(())
}
