fn main() -> jobs::Result {
    let input = (0..100_000).map(line).collect::<String>().into_bytes();
    let mut zstd = zstd::Instance::new(())?;
    let mut packed = vec![0; zstd.compress_bound(input.len())?];
    let length = zstd.compress(&mut packed, &input, 15)?;
    let mut unpacked = vec![0; input.len()];
    zstd.decompress(&mut unpacked, &packed[..length])?;
    assert!(unpacked == input);
    let digest = jobs::sha256(&packed[..length]);
    println!("{} {length} {digest}", input.len());
    Ok(())
}

fn line(i: usize) -> String {
    let letters = "abcdefgh"[i % 8..][..1].repeat(i % 13);
    format!("{i} item-{} {letters}\n", i * i % 9973)
}
