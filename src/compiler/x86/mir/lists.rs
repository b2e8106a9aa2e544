//! Maps from entities, with one allocation each.

use std::marker::PhantomData;
use std::ops::{Index, Range};

use cranelift_codegen::entity::{EntityRef, PrimaryMap};

/// Unlike a `SecondaryMap`, this panics on a key that it was not made for.
pub fn filled<K: EntityRef, V: Clone>(keys: usize, value: V) -> PrimaryMap<K, V> {
    vec![value; keys].into()
}

/// A short list for each key.
pub struct Lists<K, T> {
    starts: Vec<u32>,
    pub items: Vec<T>,
    key: PhantomData<K>,
}

impl<K: EntityRef, T: Copy> Lists<K, T> {
    /// One list for each key below `keys`, each in the order of `pairs`.
    pub fn new(keys: usize, pairs: &[(K, T)]) -> Self {
        let mut starts = vec![0; keys + 2];
        for (key, _) in pairs {
            starts[key.index() + 2] += 1;
        }
        for key in 2..starts.len() {
            starts[key] += starts[key - 1];
        }
        let mut items: Vec<T> = pairs.iter().map(|(_, item)| *item).collect();
        for (key, item) in pairs {
            let next = &mut starts[key.index() + 1];
            items[*next as usize] = *item;
            *next += 1;
        }
        let key = PhantomData;
        Self { starts, items, key }
    }

    /// Where a list lies in `items`.
    pub fn range(&self, key: K) -> Range<usize> {
        self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize
    }
}

impl<K: EntityRef, T: Copy> Index<K> for Lists<K, T> {
    type Output = [T];

    fn index(&self, key: K) -> &[T] {
        &self.items[self.range(key)]
    }
}
