//! Finds the word that a user most likely meant to type.

/// The choice that `typed` is most likely a misspelling of. A longer word may have more slips.
pub fn nearest<'a>(typed: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest_within((typed.len() / 3).min(3), typed, choices)
}

/// The nearest choice that is at most `slips` away. A slip is a letter that is missing, extra,
/// wrong or swapped with the next; case does not count.
pub fn nearest_within<'a>(
    slips: usize,
    typed: &str,
    choices: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let lower = typed.to_lowercase();
    (choices.into_iter())
        .filter(|choice| choice.chars().count().abs_diff(typed.chars().count()) <= slips)
        .map(|choice| (strsim::osa_distance(&lower, &choice.to_lowercase()), choice))
        .filter(|&(distance, _)| distance <= slips)
        .min()
        .map(|(_, choice)| choice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_longer_word_may_have_more_slips() {
        let choices = ["cpu", "exports", "interruptible"];
        assert_eq!(nearest("CUP", choices), Some("cpu"));
        assert_eq!(nearest("interuptable", choices), Some("interruptible"));
        assert_eq!(nearest("gnu", choices), None);
        assert_eq!(nearest_within(1, "interuptable", choices), None);
    }
}
