use jobs::{Outcome, picture, summary};

fn main() -> Outcome {
    // A font of two tables, one of which is a picture.
    let [blob, head] = [b"blob", b"head"].map(|it| u32::from_be_bytes(*it));
    let words = [
        0x10000, 0x20020, 0x10000, blob, 0, 44, 4096, head, 0, 4140, 56,
    ];
    let header = words.map(u32::to_be_bytes).concat();
    let font = [header, picture(32, 32), vec![0; 56]].concat();
    let mut encoder = woff2_encoder::Instance::new(woff2_encoder::Wasi::builder().build()?)?;
    let woff2_encoder::JsValue::Bytes(packed) = encoder.compress(font)? else {
        return Err("it was not compressed".into());
    };
    println!("{}", summary(&packed));
    let mut decoder = woff2_decoder::Instance::new()?;
    let woff2_decoder::JsValue::Bytes(font) = decoder.decompress(packed)? else {
        return Err("it was not decompressed".into());
    };
    println!("{}", summary(&font));
    Ok(())
}
