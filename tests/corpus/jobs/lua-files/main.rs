#[path = "../lua/script.rs"]
mod script;

fn main() -> jobs::Result {
    std::fs::create_dir("data")?;
    let wasi = lua::Wasi::builder()
        .env("NAME", "moon")
        .writable_dir("data", ".")
        .inherit_stdio()
        .build()?;
    let exit = script::run(wasi, include_str!("main.lua")).unwrap_err();
    let exit = exit.downcast::<lua::Trap>()?;
    let status: &lua::wasi::ExitStatus = exit.downcast_ref().ok_or(exit.to_string())?;
    println!(
        "{} {}",
        status.code(),
        std::fs::read_to_string("data/b.txt")?
    );
    Ok(())
}
