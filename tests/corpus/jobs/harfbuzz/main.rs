/// A glyph's info or position. Its id or its advance comes first.
type Record = [i32; 5];

fn main() -> jobs::Result {
    let mut hb = harfbuzz::Instance::new(harfbuzz::Wasi::default())?;
    let file = std::fs::read(jobs::corpus("dejavu-sans.ttf"))?;
    let copy = hb.buffer_from(&file)?;
    let blob = hb.hb_blob_create(copy.address(), file.len().try_into()?, 2, 0, 0)?;
    let face = hb.hb_face_create(blob, 0)?;
    let font = hb.hb_font_create(face)?;

    let buffer = hb.hb_buffer_create()?;
    hb.hb_buffer_add_utf8(buffer, &include_str!("text.txt").repeat(20_000), 0, -1)?;
    hb.hb_buffer_guess_segment_properties(buffer)?;
    hb.hb_shape(font, buffer, 0, 0)?;

    let count = hb.hb_buffer_get_length(buffer)?;
    let infos = hb.hb_buffer_get_glyph_infos(buffer, 0)?;
    let positions = hb.hb_buffer_get_glyph_positions(buffer, 0)?;
    let positions: Vec<Record> = hb.memory().read_vec(positions, count)?;
    let infos: [Record; 12] = hb.memory().load(infos)?;
    println!(
        "{count} {}",
        positions.iter().map(|position| position[0]).sum::<i32>()
    );
    println!("{}", infos.map(|info| info[0].to_string()).join(" "));
    Ok(())
}
