//! `struct tm`, in UTC and the Gregorian calendar.

pub(crate) const DAY: i64 = 24 * 60 * 60;
pub(crate) const DAYS_IN_400_YEARS: i64 = 146_097;
const DAYS_BEFORE_MONTH: [i64; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];

/// The leading fields of a `struct tm`, which a guest may set to anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tm {
    pub second: i64,
    pub minute: i64,
    pub hour: i64,
    /// From 1.
    pub day: i64,
    /// From 0.
    pub month: i64,
    /// In full, where the guest counts from 1900.
    pub year: i64,
    /// From 0, which is Sunday.
    pub weekday: i64,
    /// From 0.
    pub day_of_year: i64,
}

/// The days from 1970 to the first of a month.
fn days_before(year: i64, month: usize) -> i64 {
    let leap_days = |year: i64| year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    let last_february = if month < 2 { year - 1 } else { year };
    (year - 1970) * 365 + leap_days(last_february) - leap_days(1969) + DAYS_BEFORE_MONTH[month]
}

pub(crate) fn days_in(year: i64) -> i64 {
    days_before(year + 1, 0) - days_before(year, 0)
}

impl Tm {
    pub fn from_fields(fields: [i32; 8]) -> Self {
        let [second, minute, hour, day, month, year, weekday, day_of_year] = fields.map(i64::from);
        Self {
            second,
            minute,
            hour,
            day,
            month,
            year: year + 1900,
            weekday,
            day_of_year,
        }
    }

    /// None if the year does not fit.
    pub fn to_fields(self) -> Option<[i32; 8]> {
        let year = i32::try_from(self.year - 1900).ok()?.into();
        let Self {
            second,
            minute,
            hour,
            day,
            month,
            weekday,
            day_of_year,
            ..
        } = self;
        Some([second, minute, hour, day, month, year, weekday, day_of_year].map(|n| n as i32))
    }

    pub fn from_seconds(seconds: i64) -> Self {
        let (days, time) = (seconds.div_euclid(DAY), seconds.rem_euclid(DAY));
        // The mean length of a year gets within one of the answer.
        let mut year = 1971 + (days * 400).div_euclid(DAYS_IN_400_YEARS);
        while days_before(year, 0) > days {
            year -= 1;
        }
        let month = (1..12)
            .filter(|month| days_before(year, *month) <= days)
            .count();
        Self {
            second: time % 60,
            minute: time / 60 % 60,
            hour: time / 3600,
            day: days - days_before(year, month) + 1,
            month: month as i64,
            year,
            weekday: (days + 4).rem_euclid(7),
            day_of_year: days - days_before(year, 0),
        }
    }

    /// Fields past their range carry over, as in `mktime`.
    pub fn to_seconds(self) -> i64 {
        let year = self.year + self.month.div_euclid(12);
        let days = days_before(year, self.month.rem_euclid(12) as usize) + self.day - 1;
        days * DAY + self.hour * 3600 + self.minute * 60 + self.second
    }
}
