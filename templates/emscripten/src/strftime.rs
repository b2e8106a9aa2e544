//! `strftime` in the C locale and UTC.

use crate::calendar::{Tm, days_in};

const WEEKDAYS: &str = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday";
const MONTHS: &str =
    "January February March April May June July August September October November December";

/// The text, if it is shorter than `room`.
pub(crate) fn format(pattern: &[u8], tm: &Tm, room: usize) -> Option<Vec<u8>> {
    let (mut text, mut rest) = (Vec::new(), pattern);
    while text.len() < room {
        rest = match rest {
            [] => return Some(text),
            [b'%', b'E' | b'O', letter, rest @ ..] | [b'%', letter, rest @ ..] => {
                text.extend(conversion(*letter, tm));
                rest
            }
            [byte, rest @ ..] => {
                text.push(*byte);
                rest
            }
        };
    }
    None
}

fn conversion(letter: u8, tm: &Tm) -> Vec<u8> {
    let short_for = |pattern: &str| format(pattern.as_bytes(), tm, usize::MAX).unwrap_or_default();
    let name =
        |names: &'static str, index: i64| names.split(' ').nth(index as usize).unwrap_or("-");
    let two_digits = |number: i64| format!("{number:02}");
    let days_since_monday = (tm.weekday + 6).rem_euclid(7);
    let text = match letter {
        b'c' => return short_for("%a %b %e %T %Y"),
        b'D' | b'x' => return short_for("%m/%d/%y"),
        b'F' => return short_for("%Y-%m-%d"),
        b'r' => return short_for("%I:%M:%S %p"),
        b'R' => return short_for("%H:%M"),
        b'T' | b'X' => return short_for("%H:%M:%S"),
        b'a' => format!("{:.3}", name(WEEKDAYS, tm.weekday)),
        b'A' => name(WEEKDAYS, tm.weekday).into(),
        b'b' | b'h' => format!("{:.3}", name(MONTHS, tm.month)),
        b'B' => name(MONTHS, tm.month).into(),
        b'C' => two_digits(tm.year.div_euclid(100)),
        b'd' => two_digits(tm.day),
        b'e' => format!("{:2}", tm.day),
        b'g' => two_digits(iso_week(tm, days_since_monday).0.rem_euclid(100)),
        b'G' => iso_week(tm, days_since_monday).0.to_string(),
        b'H' => two_digits(tm.hour),
        b'I' => two_digits((tm.hour + 11) % 12 + 1),
        b'j' => format!("{:03}", tm.day_of_year + 1),
        b'm' => two_digits(tm.month + 1),
        b'M' => two_digits(tm.minute),
        b'n' => "\n".into(),
        b'p' => if tm.hour < 12 { "AM" } else { "PM" }.into(),
        b's' => tm.to_seconds().to_string(),
        b'S' => two_digits(tm.second),
        b't' => "\t".into(),
        b'u' => (days_since_monday + 1).to_string(),
        b'U' => two_digits((tm.day_of_year + 7 - tm.weekday) / 7),
        b'V' => two_digits(iso_week(tm, days_since_monday).1),
        b'w' => tm.weekday.to_string(),
        b'W' => two_digits((tm.day_of_year + 7 - days_since_monday) / 7),
        b'y' => two_digits(tm.year.rem_euclid(100)),
        b'Y' => tm.year.to_string(),
        b'z' => "+0000".into(),
        b'Z' => "UTC".into(),
        b'%' => "%".into(),
        _ => return vec![b'%', letter],
    };
    text.into_bytes()
}

/// The year and number of a week, which belongs to the year that has its Thursday.
fn iso_week(tm: &Tm, days_since_monday: i64) -> (i64, i64) {
    let (year, thursday) = match tm.day_of_year - days_since_monday + 3 {
        day if day < 0 => (tm.year - 1, day + days_in(tm.year - 1)),
        day if day >= days_in(tm.year) => (tm.year + 1, day - days_in(tm.year)),
        day => (tm.year, day),
    };
    (year, thursday / 7 + 1)
}
