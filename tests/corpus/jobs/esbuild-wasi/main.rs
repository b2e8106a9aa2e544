use esbuild_wasi::wasi::{Input, Wasi};

fn main() -> jobs::Result {
    let wasi = Wasi::builder()
        .arg("esbuild-wasi")
        .args(include_str!("args").lines())
        .inherit_stdio()
        .stdin(Input::bytes(include_str!("stdin")))
        .build()?;
    assert!(esbuild_wasi::Instance::new(wasi)?.run()?.success());
    Ok(())
}
