use source_map::{Context, Env, Instance, Trap};

struct Printer;

impl Env for Printer {
    fn mapping_callback(
        _: &mut Context<'_, Self>,
        a: i32,
        b: i32,
        c: i32,
        d: i32,
        e: i32,
        f: i32,
        g: i32,
        h: i32,
        i: i32,
        j: i32,
    ) -> Result<(), Trap> {
        println!("{a} {b} {c} {d} {e} {f} {g} {h} {i} {j}");
        Ok(())
    }
}

fn main() -> jobs::Result {
    let text = "AAAA".to_owned() + &";AACA,IAAI,GAAG,KAAK,EAAZ".repeat(400_000);
    let mut parser = Instance::new(Printer)?;
    let input = parser.allocate_mappings(text.len().try_into()?)?;
    parser.memory_mut().write(input, text.as_bytes())?;
    let mappings = parser.parse_mappings(input)?;
    assert_ne!(mappings, 0);
    for line in [1, 1000, 399_999] {
        parser.original_location_for(mappings, line, 8, 1)?;
    }
    Ok(parser.generated_location_for(mappings, 0, 5000, 7, 1)?)
}
