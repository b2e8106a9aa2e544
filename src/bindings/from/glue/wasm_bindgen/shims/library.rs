//! Which of JavaScript's globals and methods `js-values` has.

#[path = "../../../../../../templates/js-values/src/vocabulary.rs"]
mod vocabulary;

/// Other names for the global object. `window` is as absent as under Node.
pub const SELVES: [&str; 4] = ["globalThis", "global", "self", "window"];
/// What reaches outside the instance, so that a host may want a say.
pub const WORLDLY: &str = "console Date performance crypto now random getRandomValues";

pub fn members(global: &str) -> Option<impl Iterator<Item = &'static str>> {
    let mut lines = vocabulary::GLOBALS.iter().map(|line| line.split(' '));
    lines.find_map(|mut words| (words.next() == Some(global)).then_some(words))
}

pub fn is_global(name: &str) -> bool {
    members(name).is_some()
}

pub fn is_method(name: &str) -> bool {
    // A guest fetches these objects first, and calls their methods in other shims.
    let fetched = ["performance", "crypto"].into_iter().filter_map(members);
    (vocabulary::METHODS.split(' ').chain(fetched.flatten())).any(|it| it == name)
}
