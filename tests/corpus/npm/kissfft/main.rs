use jobs::{Outcome, summary_of_floats};

fn main() -> Outcome {
    let mut fft = kissfft::Instance::new(kissfft::Wasi::builder().build()?)?;
    let samples = std::array::from_fn(|at| (at * at % 17) as f32);
    let (plan, mut spectrum) = (fft.kiss_fftr_alloc(240, 0, 0, 0)?, [0.0; 242]);
    fft.kiss_fftr(plan, &samples, &mut spectrum)?;
    println!("{}", summary_of_floats(&spectrum));
    Ok(())
}
