use jobs::Outcome;

fn main() -> Outcome {
    let mut ini = editorconfig::Instance::new()?;
    let text = "root = true\n# é\n[*.rs]\nindent_size = 4\n";
    println!("{} {}", ini.version()?, ini.parse_to_json(text)?);
    println!("{:?}", ini.parse_to_uint32array(text.as_bytes())?);
    Ok(())
}
