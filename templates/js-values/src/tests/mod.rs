use std::collections::BTreeSet;

use crate::{library, vocabulary};

#[test]
fn the_vocabulary_is_the_library() {
    let globals = library::GLOBALS.iter().flat_map(|it| it.iter());
    let lines = globals.map(|global| {
        let names = [global].into_iter().chain(global.members);
        Vec::from_iter(names.map(|it| it.name)).join(" ")
    });
    assert_eq!(Vec::from_iter(lines), vocabulary::GLOBALS);
    let methods = library::METHODS.iter().flat_map(|it| it.1);
    let listed = BTreeSet::from_iter(vocabulary::METHODS.split(' '));
    assert_eq!(BTreeSet::from_iter(methods.map(|it| it.name)), listed);
}
