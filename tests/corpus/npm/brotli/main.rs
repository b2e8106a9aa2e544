use brotli::serde_json::json;
use brotli::{BrotliStreamResultCode as Code, CompressStream, DecompressStream};
use jobs::{Outcome, picture, summary};

fn main() -> Outcome {
    let data = picture(96, 64);
    let brotli = &mut brotli::Instance::new()?;
    for options in [None, Some(&json!({ "quality": 3 }))] {
        let packed = brotli.compress(&data, options)?;
        println!("{}", summary(&packed));
        assert_eq!(brotli.decompress(&packed)?, data);
    }
    println!("{}", brotli.decompress(b"not brotli").unwrap_err());
    println!("{}", brotli.compress(&data, Some(&json!(5))).unwrap_err());

    let (stream, mut packed) = (CompressStream::new(brotli, Some(5))?, Vec::new());
    for mut input in data.chunks(5000).map(Some).chain([None]) {
        loop {
            let step = stream.compress(brotli, input, 1000)?;
            packed.extend(step.buf(brotli)?);
            if step.code(brotli)? != Code::NeedsMoreOutput as i32 {
                break;
            }
            let used = step.input_offset(brotli)? as usize;
            input = input.map(|it| &it[used..]);
        }
    }
    println!("{} {}", summary(&packed), stream.total_out(brotli)?);

    let (stream, mut unpacked, mut rest) = (DecompressStream::new(brotli)?, Vec::new(), &*packed);
    loop {
        let step = stream.decompress(brotli, rest, 4096)?;
        unpacked.extend(step.buf(brotli)?);
        rest = &rest[step.input_offset(brotli)? as usize..];
        if step.code(brotli)? == Code::ResultSuccess as i32 {
            break;
        }
    }
    println!("{}", summary(&unpacked));
    Ok(())
}
