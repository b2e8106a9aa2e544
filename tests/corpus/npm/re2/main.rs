use jobs::Outcome;
use re2::{Wasi, WrappedRE2};

fn main() -> Outcome {
    let re2 = &mut re2::Instance::new(Wasi::builder().build()?)?;
    let pattern = WrappedRE2::new(re2, r"(?P<user>\w+)@(é+)?(\w+)", true, false, false)?;
    for text in ["write to Ann@Example", "nobody"] {
        println!("{}", pattern.match_(re2, text, 0, true)?.to_json()?);
    }
    let names = pattern.capturing_group_names(re2)?;
    let keys = names.keys(re2)?.to_vec(re2)?;
    println!("{keys:?} {}", names.get(re2, keys[0])?.to_json()?);
    let broken = WrappedRE2::new(re2, "a(b", false, false, false)?;
    println!("{} {}", broken.ok(re2)?, broken.error(re2)?);
    Ok(())
}
