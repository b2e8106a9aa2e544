fn main() -> jobs::Result {
    let wasi = icepll::Wasi::builder()
        .arg("icepll")
        .args(include_str!("args").lines())
        .inherit_stdio()
        .build()?;
    assert!(icepll::Instance::new(wasi)?.run()?.success());
    Ok(())
}
