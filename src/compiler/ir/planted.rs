//! Sandbox bugs that a unit test switches on in real passes, to see the verifier refuse their code.
//! No other build has them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    /// `scaled-index` takes no sum to wrap.
    NothingWraps,
    /// `merge-checks` forgets that an access has a size.
    AccessesHaveNoSize,
    /// The guard of `vectorize` and `loop-pointers` checks only the first iteration.
    OnlyTheStartIsChecked,
    /// `reallocate` takes every zero extension to be idle.
    ExtensionsAreIdle,
}

#[cfg(test)]
thread_local!(pub static PLANTED: std::cell::Cell<Option<Bug>> = const { std::cell::Cell::new(None) });

impl Bug {
    #[cfg(test)]
    pub fn is_planted(self) -> bool {
        PLANTED.get() == Some(self)
    }

    #[cfg(not(test))]
    pub fn is_planted(self) -> bool {
        false
    }
}
