//! Makes the components that the package in `components` declares, and runs its tests.

pub mod languages;
mod probe;
mod seeded;

use libtest_mimic::Failed;
use wasm_encoder::{CustomSection, Section};
use wit_component::{ComponentEncoder, StringEncoding};
use wit_parser::{PackageMetadata, Resolve, WorldId};

use crate::workspace::Workspace;

/// The module with the section in which wit-bindgen describes a world.
fn described(wat: &str, resolve: &Resolve, world: WorldId) -> anyhow::Result<Vec<u8>> {
    let mut module = wat::parse_str(wat)?;
    wit_component::embed_component_metadata(
        &mut module,
        resolve,
        world,
        StringEncoding::UTF8,
        false,
    )?;
    Ok(module)
}

fn wrapped(module: &[u8]) -> anyhow::Result<Vec<u8>> {
    (ComponentEncoder::default().validate(true).module(module)?).encode()
}

/// As a core module, and as a component with its comments.
fn shop() -> anyhow::Result<[Vec<u8>; 2]> {
    let mut resolve = Resolve::default();
    let package = resolve.push_str("shop.wit", include_str!("shop.wit"))?;
    let world = resolve.select_world(&[package], None)?;
    let module = described(include_str!("shop.wat"), &resolve, world)?;
    let mut component = wrapped(&module)?;
    let docs = CustomSection {
        name: PackageMetadata::SECTION_NAME.into(),
        data: PackageMetadata::extract(&resolve, package).encode()?.into(),
    };
    docs.append_to(&mut component);
    Ok([module, component])
}

pub fn write_shop_and_probe(package: &Workspace) -> Result<(), Failed> {
    let [module, component] = shop().map_err(|error| format!("{error:?}"))?;
    package.write("shop.core.wasm", module)?;
    package.write("shop.wasm", component)?;
    package.write(
        "probe.wasm",
        probe::component().map_err(|error| format!("{error:?}"))?,
    )?;
    Ok(())
}

pub fn check() -> Result<(), Failed> {
    let package = crate::package("components")?;
    write_shop_and_probe(&package)?;
    let (text, tests) = seeded::generate();
    package.write("relay.wat", text)?;
    package.write("relayed.rs", tests)?;
    package.test()?;
    package.run(&["clippy", "--all-targets", "--", "-D", "warnings"])?;

    let crate_text =
        |file| std::fs::read_to_string(package.root.join("wasm-native/shop/src").join(file));
    for (file, comment) in [
        ("world.rs", "/// Counts upwards."),
        ("world.rs", "    /// Like the sky."),
        ("world.rs", "    /// Gives the new count."),
        ("imports.rs", "/// Where things are kept."),
        ("exports.rs", "    /// Says hello."),
    ] {
        assert!(
            crate_text(file)?.contains(comment),
            "{file} lacks {comment}"
        );
    }
    let report = package.run(&[
        "inspect",
        "probe",
        "--interface",
        "--message-format",
        "json",
    ])?;
    let report: serde_json::Value = serde_json::from_str(&report)?;
    let imports = report["imports"].as_array().ok_or("it lists imports")?;
    let open = Vec::from_iter(imports.iter().filter(|it| it["builtin"] != true));
    assert!(imports.len() > 100 && open.is_empty(), "{open:#?}");
    Ok(())
}
