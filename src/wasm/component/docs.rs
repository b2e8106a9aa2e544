//! WIT's comments, from `package-docs` sections. They are advice, so a damaged one is ignored.

use std::collections::BTreeMap;

use serde_json::Value;

type Docs = BTreeMap<String, String>;

pub fn read(sections: &[&[u8]]) -> Docs {
    let mut docs = Docs::new();
    // The first byte is the format's version.
    let parse = |it: &&[u8]| serde_json::from_slice::<Value>(it.get(1..)?).ok();
    for package in sections.iter().filter_map(parse) {
        let worlds = Vec::from_iter(members(&package, &["worlds"]).map(|it| it.1));
        for owner in worlds.iter().copied().chain([&package]) {
            for (name, interface) in members(owner, &["interfaces", "interface_exports"]) {
                add_group(&mut docs, name, interface);
            }
        }
        (worlds.iter()).for_each(|world| add_group(&mut docs, "", world));
    }
    docs
}

fn members<'a>(owner: &'a Value, keys: &[&str]) -> impl Iterator<Item = (&'a String, &'a Value)> {
    keys.iter().flat_map(|key| owner[key].as_object()).flatten()
}

fn add_group(docs: &mut Docs, name: &str, group: &Value) {
    let mut add = |path: String, item: &Value| {
        let text = item.as_str().or(item["docs"].as_str());
        docs.extend(text.map(|text| (path, text.to_owned())));
    };
    add(name.to_owned(), group);
    for (item_name, item) in members(group, &["types", "funcs", "func_exports"]) {
        add(format!("{name}/{item_name}"), item);
        for (member_name, member) in members(item, &["items"]) {
            add(format!("{name}/{item_name}/{member_name}"), member);
        }
    }
}
