//! What the jobs share.

use sha2::{Digest, Sha256};

pub type Outcome = Result<(), Box<dyn std::error::Error>>;

pub fn summary(data: &[u8]) -> String {
    let start = u64::from_be_bytes(*Sha256::digest(data).first_chunk().unwrap());
    format!("{} bytes, {start:016x}", data.len())
}

/// Red, green, blue and alpha of each pixel.
pub fn picture(width: u32, height: u32) -> Vec<u8> {
    let places = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
    let channels = places.flat_map(|(x, y)| [x * 3 + y, x ^ y, (x * y) >> 2, 255]);
    channels.map(|it| it as u8).collect()
}

pub fn summary_of_floats(data: &[f32]) -> String {
    summary(&Vec::from_iter(data.iter().flat_map(|it| it.to_le_bytes())))
}
