fn main() -> jobs::Result {
    let mut prism = prism::Instance::new(prism::Wasi::default())?;
    let size = prism.pm_buffer_sizeof()?;
    let buffer = prism.calloc(size, 1)?;
    prism.pm_buffer_init(buffer)?;
    prism.pm_serialize_parse(buffer, &include_str!("unit.rb").repeat(10_000), None)?;
    let (length, tree) = (
        prism.pm_buffer_length(buffer)?,
        prism.pm_buffer_value(buffer)?,
    );
    println!(
        "{length} {}",
        jobs::sha256(prism.memory().slice(tree, length)?)
    );
    Ok(())
}
