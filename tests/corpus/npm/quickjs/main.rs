use std::ffi::CString;

use jobs::Outcome;

fn main() -> Outcome {
    let mut engine = quickjs::Instance::new(quickjs::Wasi::builder().build()?)?;
    let runtime = engine.qts_new_runtime()?;
    let context = engine.qts_new_context(runtime, 0)?;
    for script in include_str!("scripts.txt").lines() {
        let code = CString::new(script)?;
        let value = engine.qts_eval(context, &code, script.len(), c"job.js", false, 0)?;
        let value = match engine.qts_resolve_exception(context, value)? {
            0 => value,
            exception => exception,
        };
        println!("{}", engine.qts_dump(context, value)?.to_str()?);
    }
    Ok(())
}
