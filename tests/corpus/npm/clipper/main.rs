use clipper::{ClipType, Clipper64, FillRule, JsValue, Path64, Paths64, PolyPath64};
use jobs::Outcome;

fn main() -> Outcome {
    let module = &mut clipper::Instance::new()?;
    let mut square = |low: i64, high: i64| -> Result<Paths64, clipper::Trap> {
        let corners = vec![low, low, 0, high, low, 0, high, high, 0, low, high, 0];
        let (path, paths) = (Path64::new(module)?, Paths64::new(module)?);
        path.assign(module, &corners.into())?;
        paths.push_back(module, &path).map(|()| paths)
    };
    let (outer, inner) = (square(-5, 1 << 40)?, square(10, 20)?);
    let (clipper, tree) = (Clipper64::new(module)?, PolyPath64::new(module)?);
    clipper.set_preserve_collinear(module, false)?;
    clipper.add_subject(module, &outer)?;
    clipper.add_clip(module, &inner)?;
    clipper.execute_poly(module, ClipType::Difference, FillRule::NonZero, &tree)?;
    let frame = tree.child(module, 0)?.ok_or("no frame")?;
    let hole = frame.child(module, 0)?.ok_or("no hole")?;
    for part in [frame, hole] {
        let polygon = part.polygon(module)?;
        let JsValue::I64s(corners) = polygon.view(module)? else {
            return Err("no corners".into());
        };
        let first = polygon.get(module, 0)?.x(module)?;
        println!("{} {first} {corners:?}", part.is_hole(module)?);
    }
    Ok(())
}
