fn main() -> jobs::Result {
    let mut sha = as_sha256::Instance::new(())?;
    let (input, output) = (sha.input(), sha.output());
    sha.memory_mut()
        .write(input, &Vec::from_iter(0..=u8::MAX))?;
    for _ in 0..100_000 {
        sha.batch_hash4_uint_array64s(output)?;
    }
    for digest in sha.memory().slice(output, 128)?.chunks(32) {
        println!("{}", jobs::hex(digest));
    }
    Ok(())
}
