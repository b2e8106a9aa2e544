use crate::calendar::{DAY, DAYS_IN_400_YEARS, Tm, days_in};

#[test]
fn known_dates() {
    let fields = |seconds| Tm::from_seconds(seconds).to_fields();
    assert_eq!(fields(0), Some([0, 0, 0, 1, 0, 70, 4, 0]));
    assert_eq!(fields(-1), Some([59, 59, 23, 31, 11, 69, 3, 364]));
    assert_eq!(fields(951_782_400), Some([0, 0, 0, 29, 1, 100, 2, 59]));
    assert_eq!(fields(4_107_542_400), Some([0, 0, 0, 1, 2, 200, 1, 59]));
    assert_eq!((fields(i64::MAX), fields(i64::MIN)), (None, None));
}

#[test]
fn every_day_of_eight_centuries_converts_back() {
    for seconds in (-DAYS_IN_400_YEARS..DAYS_IN_400_YEARS).map(|day| day * DAY + 86_399) {
        let tm = Tm::from_seconds(seconds);
        assert_eq!(tm.to_seconds(), seconds);
        assert!((1..=31).contains(&tm.day) && tm.day_of_year < days_in(tm.year));
    }
}

#[test]
fn fields_carry_over() {
    let last_of_february = Tm::from_fields([0, 0, 0, 0, 14, 99, 0, 0]);
    assert_eq!(last_of_february.to_seconds(), 951_782_400);
    assert!(Tm::from_fields([i32::MIN; 8]).to_seconds() < 0);
    assert!(Tm::from_fields([i32::MAX; 8]).to_seconds() > 0);
}
