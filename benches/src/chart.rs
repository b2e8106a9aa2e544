//! The measured times as a bar chart in SVG.

use crate::report::Table;
use crate::workloads::Group;

const LEFT: f64 = 140.0;
const TOP: f64 = 64.0;
const BAR: f64 = 9.0;
/// The length of Wasmtime's time. Bars end at 1.5 times that, and their labels tell the rest.
const UNIT: f64 = 380.0;
const COLOURS: [&str; 5] = ["#d9480f", "#868e96", "#1971c2", "#f59f00", "#2f9e44"];

pub fn svg(table: &Table) -> String {
    let columns = (1..table.headings.len()).filter(|&column| table.headings[column].against == 0);
    let series: Vec<_> = columns.zip(COLOURS.iter().cycle()).collect();
    let rows = table.rows.iter();
    let rows: Vec<_> = rows
        .filter(|row| Group::WORKLOADS.contains(&row.workload.group))
        .collect();
    let each = rows
        .iter()
        .map(|row| (row.workload.name, std::slice::from_ref(row)));
    let groups: Vec<_> = each.chain([("geometric mean", rows.as_slice())]).collect();
    let pitch = BAR * (series.len() + 1) as f64;
    let bottom = TOP + pitch * groups.len() as f64;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='760' height='{}' \
         font-family='sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n\
         <text x='{LEFT}' y='20' font-weight='bold'>Time, Wasmtime = 1 (shorter is faster)</text>\n\
         <path d='M{} {}V{bottom}' stroke='black' stroke-dasharray='3'/>\n",
        bottom + 8.0,
        LEFT + UNIT,
        TOP - BAR,
    );
    for (index, &(column, colour)) in series.iter().enumerate() {
        let title = table.headings[column]
            .title
            .replace('&', "&amp;")
            .replace('<', "&lt;");
        let x = LEFT + 140.0 * index as f64;
        svg += &format!("<text x='{x}' y='42' fill='{colour}'>■ {title}</text>\n");
    }
    for (position, (name, rows)) in groups.iter().enumerate() {
        let top = TOP + pitch * position as f64;
        let (x, y) = (LEFT - 8.0, top + pitch / 2.0);
        svg += &format!("<text x='{x}' y='{y}' text-anchor='end'>{name}</text>\n");
        for (index, &(column, colour)) in series.iter().enumerate() {
            let Some(ratio) = table.mean(rows, column) else {
                continue;
            };
            let (y, width) = (top + BAR * index as f64, (ratio.min(1.5) * UNIT).round());
            svg += &format!(
                "<path d='M{LEFT} {y}h{width}v8h-{width}' fill='{colour}'/>\
                 <text x='{}' y='{}' font-size='9'>{ratio:.2}</text>\n",
                LEFT + width + 4.0,
                y + 7.0,
            );
        }
    }
    svg + "</svg>\n"
}
