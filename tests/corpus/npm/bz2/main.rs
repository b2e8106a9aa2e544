use bz2::JsValue;
use jobs::{Outcome, summary};

fn main() -> Outcome {
    let mut bz2 = bz2::Instance::new(bz2::Wasi::builder().build()?)?;
    let packed = include_bytes!("squares.bz2");
    let (from, to) = (bz2.malloc(packed.len() as i32)?, bz2.malloc(50_000)?);
    bz2.memory_mut().write(from, packed)?;
    let result = bz2.decompress(to as _, 50_000, from as _, packed.len() as _, 0)?;
    let Some(JsValue::Bytes(data)) = result.get("buffer") else {
        return Err(format!("{result:?}").into());
    };
    println!("{}", summary(data));
    let result = bz2.decompress(to as _, 50_000, (from + 1) as _, 20, 0)?;
    println!("{}", result.to_json()?["error"]);
    Ok(())
}
