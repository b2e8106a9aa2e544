use jobs::{Outcome, picture, summary};

fn main() -> Outcome {
    let pixels = picture(64, 64);
    let mut png = png::Instance::new()?;
    let file = png.encode(&pixels, 64, 64, 8)?;
    println!("{}", summary(&file));
    let image = png.decode(&file)?;
    println!("{}x{} {}", image.width, image.height, summary(&image.data));
    assert_eq!(image.data, pixels);

    let file = png.encode(&pixels, 32, 64, 16)?;
    let deep = png.decode_rgba16(&file)?;
    let samples: Vec<u16> = deep.data(&mut png)?;
    println!(
        "{} {} {:?}",
        deep.width(&mut png)?,
        samples.len(),
        &samples[40..44]
    );
    println!("{}", png.decode(b"no picture").unwrap_err());
    Ok(())
}
