use jobs::{Outcome, summary_of_floats};

fn main() -> Outcome {
    let mut layout = justified::Instance::new()?;
    let ratios = Vec::from_iter((0..100).map(|at| 0.5 + (at % 7) as f32 / 4.0));
    let boxes = layout.get_justified_layout(&ratios, 235.0, 1000.0, 2.0, 0.15)?;
    println!("{}", summary_of_floats(&boxes));
    Ok(())
}
