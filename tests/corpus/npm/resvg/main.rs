use jobs::{Outcome, summary};

const SVG: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" width="80" height="60"><circle cx="30" cy="30" r="21" fill="teal"/></svg>"#;

fn main() -> Outcome {
    let resvg = &mut resvg::Instance::new()?;
    let options = r#"{"fitTo":{"mode":"zoom","value":2}}"#;
    let drawing = resvg::Resvg::new(resvg, SVG, Some(options), None)?;
    let image = drawing.render(resvg)?;
    println!("{} {}", image.width(resvg)?, summary(&image.as_png(resvg)?));
    println!("{}", drawing.get_b_box(resvg)?.unwrap().width(resvg)?);
    println!(
        "{}",
        resvg::Resvg::new(resvg, "<svg", None, None).unwrap_err()
    );
    Ok(())
}
