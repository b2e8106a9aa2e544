use dprint_typescript::Instance;

fn send(plugin: &mut Instance, text: &str) -> jobs::Result {
    let address = plugin.clear_shared_bytes(text.len().try_into()?)?;
    Ok(plugin.memory_mut().write(address, text.as_bytes())?)
}

fn main() -> jobs::Result {
    let mut plugin = Instance::new()?;
    send(&mut plugin, r#"{"global":{},"plugin":{}}"#)?;
    plugin.register_config(1)?;
    send(&mut plugin, "a.ts")?;
    plugin.set_file_path()?;
    send(&mut plugin, &include_str!("unit.ts").repeat(1000))?;
    assert_eq!(plugin.format(1)?, 1);
    let (length, address) = (plugin.get_formatted_text()?, plugin.get_shared_bytes_ptr()?);
    println!(
        "{length} {}",
        jobs::sha256(plugin.memory().slice(address, length)?)
    );
    Ok(())
}
