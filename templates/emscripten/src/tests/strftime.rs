use crate::calendar::Tm;
use crate::strftime::format;

fn text(pattern: &str, seconds: i64) -> String {
    let text = format(pattern.as_bytes(), &Tm::from_seconds(seconds), 200);
    String::from_utf8(text.unwrap()).unwrap()
}

#[test]
fn conversions() {
    assert_eq!(
        text("%c|%x|%r|%A %B", 1_609_506_245),
        "Fri Jan  1 13:04:05 2021|01/01/21|01:04:05 PM|Friday January"
    );
    assert_eq!(
        text("%G-%V-%u %g %U %W %j", 1_609_506_245),
        "2020-53-5 20 00 00 001"
    );
    assert_eq!(
        text("%G-%V-%u %U %W %I%p", 1_735_516_800),
        "2025-01-1 52 53 12AM"
    );
    assert_eq!(text("%EY %Od %% %q é %", 0), "1970 01 % %q é %");
}

#[test]
fn the_final_zero_needs_room() {
    let tm = Tm::from_seconds(0);
    assert_eq!(format(b"%Y", &tm, 4), None);
    assert_eq!(format(b"%Y", &tm, 5).unwrap(), b"1970");
}

#[test]
fn names_out_of_range_are_dashes() {
    assert_eq!(
        format(b"%a%B", &Tm::from_fields([-1; 8]), 9).unwrap(),
        b"--"
    );
}
