use distance::{Algorithm, FuzzySearch};
use jobs::Outcome;

fn main() -> Outcome {
    let it = &mut distance::Instance::new()?;
    let edits = it.levenshtein("kitten", "sitting")?;
    println!("{edits} {}", it.jarowinkler("martha", "marhta")?);
    let words = ["apple", "maple", "pear"];
    let index = FuzzySearch::new(it, &words, Algorithm::Levenshtein, 0.3, false)?;
    index.add(it, "applet")?;
    for hit in index.search(it, "Appel", Some(3))? {
        let (place, size) = (hit.index(it)?, index.size(it)?);
        println!("{place} of {size}: {}", hit.score(it)?);
    }
    Ok(())
}
