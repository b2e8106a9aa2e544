use jobs::{Outcome, summary};
use manifold::{CrossSection, JsValue, Manifold, Vec2, Vec3, Vector2Vec2, VectorVec2};

fn main() -> Outcome {
    let cad = &mut manifold::Instance::new()?;
    let size = Vec3 {
        x: 10.0,
        y: 10.0,
        z: 10.0,
    };
    let (cube, ball) = (cad.cube(&size, true)?, cad.sphere(6.5, 32)?);
    let frame = cube.subtract(cad, &ball)?;
    let (volume, area) = (frame.volume(cad)?, frame.surface_area(cad)?);
    println!(
        "{volume} {area} {} {}",
        frame.genus(cad)?,
        frame.num_tri(cad)?
    );

    let mesh = frame.get_mesh_js(cad, -1)?;
    let (Some(JsValue::F32s(places)), Some(JsValue::U32s(corners))) =
        (mesh.get("vertProperties"), mesh.get("triVerts"))
    else {
        return Err("no mesh".into());
    };
    println!(
        "{}",
        summary(&Vec::from_iter(
            places.iter().flat_map(|it| it.to_le_bytes())
        ))
    );
    println!(
        "{}",
        summary(&Vec::from_iter(
            corners.iter().flat_map(|it| it.to_le_bytes())
        ))
    );
    let again = Manifold::new(cad, &mesh)?;
    println!("{} {}", again.status(cad)?, again.volume(cad)?);

    let outline = [(0.0, 0.0), (4.0, 0.0), (4.0, 1.0), (1.0, 1.0), (0.0, 3.0)];
    let outline = VectorVec2::from_slice(cad, &outline.map(|(x, y)| Vec2 { x, y }))?;
    let outlines = Vector2Vec2::from_slice(cad, &[&outline])?;
    let hull = CrossSection::new(cad, &outlines, 2)?
        .hull(cad)?
        .to_polygons(cad)?;
    for polygon in hull.to_vec(cad)? {
        let points = polygon
            .to_vec(cad)?
            .into_iter()
            .map(|it| format!("{},{}", it.x, it.y));
        println!("{}", Vec::from_iter(points).join(" "));
    }
    let tower = cad.extrude(&hull, 5.0, 4, 90.0, &Vec2 { x: 0.5, y: 0.5 })?;
    println!("{} {}", tower.volume(cad)?, tower.bounding_box(cad)?.min.x);
    Ok(())
}
