mod script;

fn main() -> jobs::Result {
    println!(
        "{}",
        script::run(lua::Wasi::default(), include_str!("main.lua"))?
    );
    Ok(())
}
