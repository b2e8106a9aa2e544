use jobs::Outcome;
use planegcs::{GcsSystem, Wasi};

fn main() -> Outcome {
    let it = &mut planegcs::Instance::new(Wasi::builder().build()?)?;
    let sketch = GcsSystem::new(it)?;
    for (at, value) in [0.0, 0.0, 3.0, 1.0, 5.0].into_iter().enumerate() {
        sketch.push_p_param(it, value, at < 2 || at == 4)?;
    }
    let (fixed, free) = (sketch.make_point(it, 0, 1)?, sketch.make_point(it, 2, 3)?);
    sketch.add_constraint_p2p_distance(it, &fixed, &free, 4, 1, true, 1.0)?;
    sketch.add_constraint_horizontal_pp(it, &fixed, &free, 2, true, 1.0)?;
    sketch.set_debug_mode(it, 0)?;
    let status = sketch.solve_system(it, 2)?;
    sketch.apply_solution(it)?;
    let x = sketch.get_p_params(it)?.to_vec(it)?[2];
    println!("{status} {} {x:.9}", sketch.dof(it)?);
    Ok(())
}
