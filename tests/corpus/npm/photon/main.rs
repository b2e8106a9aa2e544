use jobs::{Outcome, picture, summary};
use photon::{PhotonImage, Rgb, SamplingFilter};

fn main() -> Outcome {
    let photon = &mut photon::Instance::new()?;
    let image = PhotonImage::new(photon, &picture(96, 64), 96, 64)?;
    let small = photon.resize(&image, 48, 32, SamplingFilter::Lanczos3)?;
    photon.gaussian_blur(&small, 2)?;
    photon.filter(&small, "oceanic")?;
    let tint = Rgb::new(photon, 200, 40, 10)?;
    photon.mix_with_colour(&small, tint, 0.3)?;
    photon.watermark(&image, &small, 10, 20)?;
    println!("{}", summary(&image.get_raw_pixels(photon)?));
    println!("{}", summary(&image.get_bytes_jpeg(photon, 80)?));
    println!("{}", summary(image.get_base64(photon)?.as_bytes()));
    let file = image.get_bytes(photon)?;
    let again = PhotonImage::new_from_byteslice(photon, &file)?;
    println!(
        "{} {}",
        again.get_width(photon)?,
        again.get_estimated_filesize(photon)?
    );

    let mut other = photon::Instance::new()?;
    assert_eq!(
        other.invert(&image).unwrap_err().kind(),
        photon::TrapKind::ForeignHandle
    );
    Ok(())
}
