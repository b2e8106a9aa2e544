use jobs::{Outcome, summary};

fn main() -> Outcome {
    let mut lz4 = lz4::Instance::new()?;
    let (context, mut data) = (lz4.create_decompression_context()?, vec![0; 50_000]);
    let size = lz4.decompress_frame(context, &mut data, include_bytes!("squares.lz4"))?;
    println!("{}", summary(&data[..size as usize]));
    Ok(())
}
