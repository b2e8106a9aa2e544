use jobs::{Outcome, picture, summary};

fn main() -> Outcome {
    let mut zstd = zstd::Instance::new(zstd::Wasi::builder().build()?)?;
    // At the higher level, the heap has to grow.
    let data = picture(512, 512);
    for level in [3, 19] {
        let mut packed = vec![0; zstd.zstd_compress_bound(data.len() as i32)? as usize];
        let size = zstd.zstd_compress(&mut packed, &data, level)?;
        let mut unpacked = vec![0; data.len()];
        zstd.zstd_decompress(&mut unpacked, &packed[..size])?;
        println!("{}; {}", summary(&packed[..size]), summary(&unpacked));
    }
    Ok(())
}
