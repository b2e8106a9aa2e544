use charls::{FrameInfo, JpegLSDecoder, JpegLSEncoder};
use jobs::{Outcome, picture, summary};

fn main() -> Outcome {
    let codec = &mut charls::Instance::new()?;
    let frame = FrameInfo {
        width: 256,
        height: 64,
        bits_per_sample: 8,
        component_count: 1,
    };
    let encoder = JpegLSEncoder::new(codec)?;
    let (address, _) = encoder.get_decoded_buffer_span(codec, &frame)?;
    codec.memory_mut().write(address, &picture(64, 64))?;
    encoder.encode(codec)?;
    let file = encoder.get_encoded_buffer(codec)?;
    let file = file.as_bytes().ok_or("no file")?;
    println!("{}", summary(file));

    let decoder = JpegLSDecoder::new(codec)?;
    let (address, _) = decoder.get_encoded_buffer_span(codec, file.len() as u32)?;
    codec.memory_mut().write(address, file)?;
    decoder.decode(codec)?;
    let pixels = decoder.get_decoded_buffer(codec)?;
    let width = decoder.get_frame_info(codec)?.width;
    println!("{width} {}", summary(pixels.as_bytes().ok_or("no pixels")?));
    Ok(())
}
