//! The measured times as Markdown.

use crate::workloads::{Group, Workload};

pub const NATIVE: &str = "native";
pub const NATIVE_PLAIN: &str = "native, plain";

/// A column's heading, and the index of the column that its times are divided by.
pub struct Heading {
    pub title: String,
    pub against: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Seconds,
    Instructions,
}

pub struct Row {
    pub workload: &'static Workload,
    /// By column, for one operation.
    pub costs: Vec<Option<f64>>,
}

/// It starts with Wasmtime, unless that is left out, and then ours, both with default settings.
pub struct Table {
    pub unit: Unit,
    pub headings: Vec<Heading>,
    pub rows: Vec<Row>,
}

/// Runs of rows, each followed by its means.
type Section = (
    &'static [Group],
    &'static [(&'static str, &'static [Group])],
);

const SECTIONS: [Section; 5] = [
    (
        Group::WORKLOADS,
        &[
            ("scalar mean", &[Group::Scalar]),
            ("quantised mean", &[Group::Quantised]),
            ("mean of all", Group::WORKLOADS),
        ],
    ),
    (&[Group::Corpus], &[("corpus mean", &[Group::Corpus])]),
    (&[Group::Simd], &[]),
    (&[Group::Llama], &[]),
    (&[Group::Feature], &[]),
];

impl Table {
    pub fn ratio(&self, row: &Row, column: usize) -> Option<f64> {
        Some(row.costs[column]? / row.costs[self.headings[column].against]?)
    }

    fn rows_in(&self, groups: &[Group]) -> Vec<&Row> {
        let rows = self.rows.iter();
        rows.filter(|row| groups.contains(&row.workload.group))
            .collect()
    }

    /// The geometric mean of a column's ratios, if it has them all.
    pub fn mean(&self, rows: &[&Row], column: usize) -> Option<f64> {
        let logarithms = rows.iter().map(|row| self.ratio(row, column).map(f64::ln));
        Some((logarithms.sum::<Option<f64>>()? / rows.len() as f64).exp())
    }

    pub fn markdown(&self, digits: usize) -> String {
        let columns = 1..self.headings.len();
        let ratio = |ratio: Option<f64>| {
            ratio
                .map(|ratio| format!("{ratio:.digits$}"))
                .unwrap_or_default()
        };
        let times = self.headings.len().min(2);
        let (unit, amount): (_, fn(f64) -> String) = match self.unit {
            Unit::Seconds => ("time", duration),
            Unit::Instructions => ("instructions", |count| format!("{count:.0}")),
        };
        let timed = self.headings[..times].iter();
        let mut lines = vec![vec!["workload".to_owned()]];
        lines[0].extend(timed.map(|heading| format!("{}, {unit}", heading.title)));
        lines[0].extend(
            self.headings[1..]
                .iter()
                .map(|heading| match heading.against {
                    0 => heading.title.clone(),
                    other => format!("{} / {}", heading.title, self.headings[other].title),
                }),
        );
        let row_line = |row: &Row| {
            let mut line = vec![row.workload.name.to_owned()];
            line.extend(
                row.costs[..times]
                    .iter()
                    .map(|time| time.map(amount).unwrap_or_default()),
            );
            line.extend(columns.clone().map(|column| ratio(self.ratio(row, column))));
            line
        };
        for (groups, means) in SECTIONS {
            lines.extend(self.rows_in(groups).into_iter().map(row_line));
            for (title, groups) in means {
                let rows = self.rows_in(groups);
                if rows.len() > 1 {
                    let mut line = vec![format!("**{title} ({})**", rows.len())];
                    line.resize(1 + times, String::new());
                    line.extend(
                        columns
                            .clone()
                            .map(|column| ratio(self.mean(&rows, column))),
                    );
                    lines.push(line);
                }
            }
        }
        markdown(&lines)
    }

    /// For llama.cpp's rows, tokens a second, and in brackets their share of each native column's.
    pub fn token_rates(&self, digits: usize) -> String {
        let rows = self.rows_in(&[Group::Llama]);
        let Some(first) = rows.first().filter(|_| self.unit == Unit::Seconds) else {
            return String::new();
        };
        let columns = (0..self.headings.len()).filter(|&column| first.costs[column].is_some());
        let title = |column: usize| self.headings[column].title.as_str();
        let is_native = |column: &usize| [NATIVE, NATIVE_PLAIN].contains(&title(*column));
        let mut lines = vec![vec!["tokens a second".to_owned()]];
        lines[0].extend(columns.clone().map(|column| title(column).to_owned()));
        for row in rows {
            let seconds = |column: usize| row.costs[column].expect("the rows are alike");
            let cell = |column: usize| {
                let natives = columns.clone().filter(is_native);
                let shares =
                    natives.map(|it| format!("{:.digits$}", seconds(it) / seconds(column)));
                let shares = Vec::from_iter(shares).join(", ");
                let rate = format!("{:.1}", seconds(column).recip());
                match shares.is_empty() || is_native(&column) {
                    true => rate,
                    false => format!("{rate} ({shares})"),
                }
            };
            let mut line = vec![row.workload.name.to_owned()];
            line.extend(columns.clone().map(cell));
            lines.push(line);
        }
        format!("\n{}", markdown(&lines))
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        1.0.. => format!("{seconds:.2} s"),
        1e-3.. => format!("{:.2} ms", seconds * 1e3),
        1e-6.. => format!("{:.2} µs", seconds * 1e6),
        _ => format!("{:.1} ns", seconds * 1e9),
    }
}

/// A table whose first line holds the headings, padded so that it also reads well on a terminal.
pub fn markdown(lines: &[Vec<String>]) -> String {
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths: Vec<usize> = (0..lines[0].len()).filter_map(width).collect();
    let rule: Vec<String> = widths.iter().map(|&width| "-".repeat(width)).collect();
    let mut text = String::new();
    for line in [&lines[0], &rule].into_iter().chain(&lines[1..]) {
        for (cell, &width) in line.iter().zip(&widths) {
            text += &format!("| {cell:width$} ");
        }
        text += "|\n";
    }
    text
}
