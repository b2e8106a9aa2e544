//! Guests that are built from the members of this workspace.

#![cfg(test)]

#[test]
fn regex_runs_and_its_panic_has_a_message() {
    let mut patterns = patterns_guest::Instance::new().unwrap();
    assert_eq!(patterns.count(r"\b[a-z]+\d\b", "a1 b22 cc3").unwrap(), 2);

    let trap = patterns.count("(", "").unwrap_err();
    let message = trap.to_string();
    assert!(message.contains("cannot use `(`"), "{message}");
    let places = Vec::from_iter(trap.backtrace().iter().map(|it| (it.file, it.line)));
    let own = (Some("patterns/lib.rs"), Some(12));
    assert!(places.contains(&own), "{trap:?}");
}

#[test]
fn wit_bindgen_gives_its_own_api() {
    let mut shop = shop_guest::Instance::new().unwrap();
    let item = shop
        .priciest(&["fig", "quince", "pear"].map(String::from))
        .unwrap()
        .unwrap();
    assert_eq!((&*item.name, item.cents), ("quince", 600));
}
