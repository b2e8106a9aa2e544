use jobs::Outcome;
use yoga::{Node, Wasi};

const ROW: i32 = 2;
const ALL_EDGES: i32 = 8;
const LEFT_TO_RIGHT: i32 = 1;

fn main() -> Outcome {
    let yoga = &mut yoga::Instance::new(Wasi::builder().build()?)?;
    let root = Node::create_default(yoga)?.ok_or("no node")?;
    root.set_flex_direction(yoga, ROW)?;
    root.set_padding(yoga, ALL_EDGES, 7.0)?;
    for place in 0..3 {
        let child = Node::create_default(yoga)?.ok_or("no node")?;
        child.set_flex_grow(yoga, f64::from(place + 1))?;
        root.insert_child(yoga, Some(&child), place)?;
    }
    root.calculate_layout(yoga, 500.0, 120.0, LEFT_TO_RIGHT)?;
    for place in 0..4 {
        let Some(child) = root.get_child(yoga, place)? else {
            println!("no more");
            break;
        };
        let layout = child.get_computed_layout(yoga)?;
        println!("{} {} {}", layout.left, layout.width, layout.height);
    }
    Ok(())
}
