use css::serde_json::json;
use jobs::Outcome;

fn main() -> Outcome {
    let mut css = css::Instance::new()?;
    let page = "<style>h1 { color: blue }</style><h1>é</h1>";
    println!("{}", css.inline(page, None)?);
    let options = json!({ "keepStyleTags": true, "extraCss": "h1 { margin: 0 }" });
    println!("{}", css.inline(page, Some(&options))?);
    let options = json!({ "baseUrl": "no url" });
    println!("{}", css.inline(page, Some(&options)).unwrap_err());
    Ok(())
}
