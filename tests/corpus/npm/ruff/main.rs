use jobs::Outcome;
use ruff::serde_json::json;

const SOURCE: &str = "def grüß ( a,b = [1,2,\n 3] ):\n  return {'a':a,  \"b\":b}\nx=1;y  =  2\n";

fn main() -> Outcome {
    let mut ruff = ruff::Instance::new()?;
    println!("{}", ruff.format(SOURCE, None, None)?);
    let config = json!({ "indent_style": "tab", "line_width": 20, "quote_style": "single" });
    println!("{}", ruff.format(SOURCE, Some("a.py"), Some(&config))?);
    println!(
        "{}",
        ruff.format_range(SOURCE, json!({ "start": 58, "end": 68 }), None, None)?
    );
    println!("{}", ruff.format("def (", None, None).unwrap_err());
    let wrong = json!({ "line_width": "wide" });
    println!("{}", ruff.format(SOURCE, None, Some(&wrong)).unwrap_err());
    Ok(())
}
