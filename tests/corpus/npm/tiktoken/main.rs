use jobs::Outcome;
use tiktoken::serde_json::json;

fn main() -> Outcome {
    let tiktoken = &mut tiktoken::Instance::new()?;
    println!("{}", tiktoken.get_encoding_name_for_model("gpt-4o")?);
    let encoding = tiktoken.get_encoding("cl100k_base", Some(&json!({ "<|mine|>": 100300 })))?;
    println!("{}", encoding.name(tiktoken)?.unwrap());
    let text = "Grüße aus Köln, 世界! <|mine|> fn main() {}";
    let tokens = encoding.encode(tiktoken, text, Some(&json!("all")), None)?;
    println!("{tokens:?}");
    println!(
        "{}",
        String::from_utf8(encoding.decode(tiktoken, &tokens)?)?
    );
    println!(
        "{}",
        encoding.encode(tiktoken, text, None, None).unwrap_err()
    );
    println!("{}", tiktoken.get_encoding("none", None).unwrap_err());
    Ok(encoding.free(tiktoken)?)
}
