//! Jobs for the published modules that process images with SIMD. Their hosts are in `guests/`.

use std::io::Read;

use crate::{Guest, Output, Work, corpus_file, send};

fn words<const N: usize>(words: [i64; N]) -> Vec<u8> {
    Vec::from_iter(words.into_iter().flat_map(|it| (it as u32).to_le_bytes()))
}

fn word_at(guest: &mut dyn Guest, address: i64) -> i64 {
    u32::from_le_bytes(*guest.bytes(address).first_chunk().unwrap()).into()
}

/// Gradients, rings and a little noise.
fn picture(side: i64) -> Vec<u8> {
    let pixel = |index: i64| {
        let (x, y) = (index % side, index / side);
        let (ring, noise) = ((x * x + y * y) / 700 % 2 * 60, index * index % 8191 % 7);
        [x / 2 + ring, y / 2 + noise, (x + y) / 4 + ring, 255].map(|level| level as u8)
    };
    Vec::from_iter((0..side * side).flat_map(pixel))
}

pub fn webp(guest: &mut dyn Guest, lossless: bool) -> Work {
    const MALLOC: &str = "z";
    const LONG_STRING: i64 = 1 << 31;
    guest.grow(256);
    let side = if lossless { 96 } else { 256 };
    let [pixels, length] = send(guest, MALLOC, picture(side));
    let [string, _] = send(guest, MALLOC, words([pixels, length, LONG_STRING | length]));
    // A `WebPConfig` with the package's defaults.
    #[rustfmt::skip]
    let config = words([
        lossless.into(), 75f32.to_bits().into(), 4, 0, 0, 0, 4, 50, 60, 0, 1, 0, 1, 1, 100, 1,
        0, 0, 0, 0, 0, 0, 0, 100, 0, 0, 0, 0, 100,
    ]);
    let [config, _] = send(guest, MALLOC, config);
    let result = guest.call(MALLOC, &[4]);
    Box::new(move |guest| {
        guest.call("encode", &[result, string, side, side, config]);
        let array = word_at(guest, result);
        Output::Bytes {
            length: word_at(guest, array),
            address: word_at(guest, array + 4),
        }
    })
}

pub fn tesseract(guest: &mut dyn Guest) -> Work {
    const CONSTRUCTORS: &str = "V";
    const MALLOC: &str = "yf";
    const NEW: &str = "Lc";
    const INIT: &str = "ad";
    const SET_PAGE_SEG_MODE: &str = "hd";
    const SET_IMAGE: &str = "md";
    const SET_SOURCE_RESOLUTION: &str = "od";
    const GET_UTF8_TEXT: &str = "Jd";
    const SINGLE_LINE: i64 = 7;
    const UPRIGHT: i64 = 1;
    const SCALE: usize = 4;
    const LINE: [&str; 7] = [
        "#####  #   #  #####      #####  #####  #      #####",
        "  #    #   #  #            #      #    #      #    ",
        "  #    #   #  #            #      #    #      #    ",
        "  #    #####  ####         #      #    #      #### ",
        "  #    #   #  #            #      #    #      #    ",
        "  #    #   #  #            #      #    #      #    ",
        "  #    #   #  #####        #    #####  #####  #####",
    ];
    guest.grow(1024);
    guest.call(CONSTRUCTORS, &[]);
    let (packed, mut model) = (corpus_file("tesseract-eng.gz"), Vec::new());
    let unpacked = flate2::read::GzDecoder::new(&*packed).read_to_end(&mut model);
    unpacked.expect("the model is damaged");
    let file = send(guest, MALLOC, model);
    guest.call("set_file", &file);
    let api = guest.call(NEW, &[]);
    let [[folder, _], [language, _]] = ["/\0", "eng\0"].map(|text| send(guest, MALLOC, text));
    assert_eq!(guest.call(INIT, &[api, folder, language]), 0);
    guest.call(SET_PAGE_SEG_MODE, &[api, SINGLE_LINE]);

    let (width, height) = ((LINE[0].len() + 6) * SCALE, (LINE.len() + 6) * SCALE);
    let is_ink = |index: usize| {
        let [x, y] = [index % width, index / width].map(|it| (it / SCALE).wrapping_sub(3));
        LINE.get(y).and_then(|row| row.as_bytes().get(x)) == Some(&b'#')
    };
    let pixels = (0..width * height).map(|index| if is_ink(index) { 0 } else { 255 });
    let [image, _] = send(guest, MALLOC, Vec::from_iter(pixels));
    let (width, height) = (width as i64, height as i64);
    guest.call(
        SET_IMAGE,
        &[api, image, width, height, 1, width, UPRIGHT, 0],
    );
    guest.call(SET_SOURCE_RESOLUTION, &[api, 300]);
    Box::new(move |guest| {
        let address = guest.call(GET_UTF8_TEXT, &[api]);
        assert!(guest.bytes(address).starts_with(b"THE TILE"));
        Output::Bytes { address, length: 8 }
    })
}
