//! Clocks and dates. The guest is not told the host's time zone, so its local time is UTC.

use std::sync::LazyLock;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use runtime::Trap;

use crate::calendar::Tm;
use crate::guest::{Guest, Libc, field};

/// The offset of `tm_isdst`, which `tm_gmtoff` follows.
const ZONE_FIELDS: u64 = 32;
const ZONE: &[u8] = b"UTC\0";

impl<H> Guest<'_, H> {
    /// Milliseconds since 1970.
    pub fn date_now(&mut self) -> Result<f64, Trap> {
        let since = SystemTime::now().duration_since(UNIX_EPOCH);
        Ok(since.unwrap_or_default().as_millis() as f64)
    }

    /// Milliseconds on a monotonic clock.
    pub fn now(&mut self) -> Result<f64, Trap> {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        Ok(START.elapsed().as_secs_f64() * 1e3)
    }

    /// The monotonic clock's resolution in nanoseconds.
    pub fn now_resolution(&mut self) -> Result<f64, Trap> {
        Ok(1.0)
    }

    /// `gmtime` and `localtime`. Returns 1 if the year does not fit.
    pub fn break_down(&mut self, seconds: i64, tm: i32) -> Result<i32, Trap> {
        let Some(fields) = Tm::from_seconds(seconds).to_fields() else {
            return Ok(1);
        };
        self.memory().store(tm, fields)?;
        self.memory()
            .store(field(tm, ZONE_FIELDS), [0; 2])
            .map(|()| 0)
    }

    /// The same for modules that expect no result.
    pub fn break_down_unchecked(&mut self, seconds: i64, tm: i32) -> Result<(), Trap> {
        self.break_down(seconds, tm).map(drop)
    }

    /// The same for modules before 3.1.43, which pass the time by reference.
    pub fn break_down_at(&mut self, time: i32, tm: i32) -> Result<(), Trap> {
        let seconds = match self.layout.libc {
            Libc::Time32 => self.memory().load::<i32>(time)?.into(),
            Libc::PaddedStat | Libc::Current => self.memory().load(time)?,
        };
        self.break_down_unchecked(seconds, tm)
    }

    /// `mktime` and `timegm`.
    pub fn make_time(&mut self, tm: i32) -> Result<i64, Trap> {
        let seconds = Tm::from_fields(self.memory().load(tm)?).to_seconds();
        Ok(if self.break_down(seconds, tm)? == 0 {
            seconds
        } else {
            -1
        })
    }

    pub fn set_zone(
        &mut self,
        offset: i32,
        daylight: i32,
        name: i32,
        summer_name: i32,
    ) -> Result<(), Trap> {
        self.memory().write(name, ZONE)?;
        self.memory().write(summer_name, ZONE)?;
        self.clear_zone(offset, daylight)
    }

    /// The same for modules that have no room of their own for the names.
    pub fn set_zone_allocating(
        &mut self,
        offset: i32,
        daylight: i32,
        names: i32,
    ) -> Result<(), Trap> {
        let name = self.allocate(ZONE)?;
        self.memory().store(names, [name; 2])?;
        self.clear_zone(offset, daylight)
    }

    fn clear_zone(&mut self, offset: i32, daylight: i32) -> Result<(), Trap> {
        self.memory().store(offset, 0)?;
        self.memory().store(daylight, 0)
    }

    /// Returns the text's length, or 0 if it does not fit.
    pub fn strftime(&mut self, buffer: i32, size: i32, format: i32, tm: i32) -> Result<i32, Trap> {
        let mut memory = self.memory();
        let (format, tm) = (
            memory.read_c_string(format)?,
            Tm::from_fields(memory.load(tm)?),
        );
        let room = memory.len().min(size as u32 as usize);
        let Some(mut text) = crate::strftime::format(format.as_bytes(), &tm, room) else {
            return Ok(0);
        };
        text.push(0);
        memory.write(buffer, &text).map(|()| text.len() as i32 - 1)
    }

    /// Every locale is the C locale.
    pub fn strftime_l(
        &mut self,
        buffer: i32,
        size: i32,
        format: i32,
        tm: i32,
        _locale: i32,
    ) -> Result<i32, Trap> {
        self.strftime(buffer, size, format, tm)
    }
}
