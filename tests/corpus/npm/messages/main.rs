use jobs::Outcome;

fn main() -> Outcome {
    let mut parser = messages::Instance::new()?;
    let message = "**Hi** #all, see https://münchen.example\n`x`";
    println!("{}", parser.parse_text(message, true)?);
    for text in ["🦀🦀", "crab"] {
        let first = parser.get_first_emoji(text)?.unwrap_or("-".into());
        let count = parser.count_emojis_if_only_contains_emoji(text)?;
        println!("{first} {}", count.unwrap_or(-1));
    }
    let host = parser.punycode_encode_host("münchen.example")?;
    println!("{host} {}", parser.is_puny("a.example")?);
    Ok(())
}
