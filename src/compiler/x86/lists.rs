//! Many short lists in one allocation.

use std::ops::{Index, Range};

pub struct Lists<T> {
    starts: Vec<u32>,
    pub items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// One list for each key below `keys`, each in the order of `pairs`.
    pub fn new(keys: usize, pairs: &[(u32, T)]) -> Self {
        let mut starts = vec![0; keys + 2];
        for (key, _) in pairs {
            starts[*key as usize + 2] += 1;
        }
        for key in 2..starts.len() {
            starts[key] += starts[key - 1];
        }
        let mut items: Vec<T> = pairs.iter().map(|(_, item)| *item).collect();
        for (key, item) in pairs {
            let next = &mut starts[*key as usize + 1];
            items[*next as usize] = *item;
            *next += 1;
        }
        Self { starts, items }
    }

    /// Where a list lies in `items`.
    pub fn range(&self, key: usize) -> Range<usize> {
        self.starts[key] as usize..self.starts[key + 1] as usize
    }
}

impl<T: Copy> Index<usize> for Lists<T> {
    type Output = [T];

    fn index(&self, key: usize) -> &[T] {
        &self.items[self.range(key)]
    }
}
