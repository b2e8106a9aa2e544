wit_bindgen::generate!({
    inline: "
        package test:shop;
        world shop {
            record item { name: string, cents: u32 }
            export priciest: func(names: list<string>) -> option<item>;
        }
    ",
});

struct Shop;

impl Guest for Shop {
    fn priciest(names: Vec<String>) -> Option<Item> {
        let name = names.into_iter().max_by_key(String::len)?;
        let cents = 100 * name.len() as u32;
        Some(Item { name, cents })
    }
}

export!(Shop);
