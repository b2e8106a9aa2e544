fn main() -> jobs::Outcome {
    let mut parser = windmill::Instance::new()?;
    println!("{}", parser.parse_bash("name=\"$1\"\nsize=\"${2:-5}\"\n")?);
    println!(
        "{}",
        parser.parse_sql("-- $1 city = Köln\nSELECT $1::TEXT")?
    );
    println!("{}", parser.parse_db_resource("SELECT 1")?.is_none());
    Ok(())
}
