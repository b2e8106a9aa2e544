fn main() -> jobs::Result {
    let mut hash = xxhash::Instance::new()?;
    let input: Vec<u8> = (0..16 << 20).map(|i| (i % 251) as u8).collect();
    hash.memory_mut().grow(256)?;
    hash.memory_mut().write(0, &input)?;
    let short = (0..100).try_fold(0, |seed, _| hash.xxh32(0, 16 << 20, seed))?;
    let long = (0..100).try_fold(0, |seed, _| hash.xxh64(0, 16 << 20, seed))?;
    println!("{short:x} {long:x}");
    Ok(())
}
