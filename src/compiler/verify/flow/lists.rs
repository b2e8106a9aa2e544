//! A list of numbers for each of some keys, all in one allocation.

pub struct Lists {
    /// One more than there are keys.
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    /// From keys and items. Each list keeps their order.
    pub fn new(keys: usize, pairs: &[(u32, u32)]) -> Self {
        let (mut starts, mut items) = (vec![0; keys + 1], vec![0; pairs.len()]);
        pairs.iter().for_each(|(key, _)| starts[*key as usize] += 1);
        let mut total = 0;
        for end in &mut starts {
            total += *end;
            *end = total;
        }
        for &(key, item) in pairs.iter().rev() {
            starts[key as usize] -= 1;
            items[starts[key as usize] as usize] = item;
        }
        Self { starts, items }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }
}

impl std::ops::Index<u32> for Lists {
    type Output = [u32];

    fn index(&self, key: u32) -> &[u32] {
        &self.items[self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize]
    }
}
