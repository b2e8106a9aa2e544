use jobs::{Outcome, summary};

fn main() -> Outcome {
    let fuel = &mut fuel::Instance::new()?;
    let program = [
        fuel.movi(16, 1000)?,
        fuel.gm_args(17, fuel::GMArgs::GetCaller)?,
        fuel.add(18, 16, 17)?,
    ];
    for instruction in program {
        println!("{}", summary(&instruction.to_bytes(fuel)?));
    }
    Ok(())
}
