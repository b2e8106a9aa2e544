use jobs::{Outcome, picture, summary};
use webp_encoder::WebPConfig;

fn main() -> Outcome {
    let pixels = picture(96, 64);
    let mut encoder = webp_encoder::Instance::new()?;
    let mut decoder = webp_decoder::Instance::new()?;
    for lossless in [0, 1] {
        let options = WebPConfig {
            lossless,
            quality: 75.0,
            method: 4,
            sns_strength: 50,
            filter_strength: 60,
            filter_type: 1,
            segments: 4,
            pass: 1,
            alpha_compression: 1,
            alpha_filtering: 1,
            alpha_quality: 100,
            near_lossless: 100,
            ..WebPConfig::default()
        };
        let file = encoder
            .encode(&pixels, 96, 64, &options)?
            .ok_or("no file")?;
        let image = decoder.decode(&file)?.ok_or("no picture")?;
        println!("{}", summary(&file));
        println!("{}x{} {}", image.width, image.height, summary(&image.data));
    }
    println!(
        "{} {}",
        encoder.version()?,
        decoder.decode("no picture")?.is_none()
    );
    Ok(())
}
