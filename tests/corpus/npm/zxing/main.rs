use jobs::{Outcome, summary};
use zxing::{ReaderOptions, Wasi, WriterOptions};

fn main() -> Outcome {
    let zxing = &mut zxing::Instance::new(Wasi::builder().build()?)?;
    let reading = ReaderOptions {
        try_harder: true,
        downscale_factor: 3,
        downscale_threshold: 500,
        min_line_count: 2,
        max_number_of_symbols: 255,
        text_mode: 2,
        ..ReaderOptions::default()
    };
    let codes = [
        ("QRCode", "Grüße, 世界"),
        ("DataMatrix", "a second code"),
        ("EAN13", "400638133393"),
        ("EAN13", "no digits"),
    ];
    for (format, text) in codes {
        let writing = WriterOptions {
            format: format.into(),
            scale: 3,
            add_quiet_zones: true,
            ..WriterOptions::default()
        };
        let written = zxing.write_barcode_from_text(text, &writing)?;
        let Some(file) = written.image.as_bytes() else {
            println!("{}", written.error);
            continue;
        };
        println!("{}; {}", summary(file), summary(written.svg.as_bytes()));
        let file = zxing.buffer_from(file)?;
        let found = zxing.read_barcodes_from_image(file.address(), file.size(), &reading)?;
        for code in found.to_vec(zxing)? {
            let corner = code.position.bottom_right;
            let bytes = summary(code.bytes.as_bytes().ok_or("no bytes")?);
            println!(
                "{} {} at {},{}; {bytes}",
                code.format, code.text, corner.x, corner.y
            );
        }
    }
    Ok(())
}
