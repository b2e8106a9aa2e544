fn main() -> jobs::Result {
    let block = |n: u32| ((8 << 20) + 1024 * n) as i32;
    let mut argon = argon2id::Instance::new()?;
    let first = Vec::from_iter((0..2048).map(|i| (i % 251) as u8));
    argon.memory_mut().write(block(0), &first)?;
    for n in 2..4096 {
        let word: u32 = argon.memory().load(block(n - 1))?;
        argon.g(block(n - 1), block(word % n), block(n), block(4096))?;
    }
    println!("{}", jobs::hex(argon.memory().slice(block(4095), 32)?));
    Ok(())
}
