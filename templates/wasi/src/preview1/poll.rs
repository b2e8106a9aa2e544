//! `poll_oneoff`: waits until a clock is due or a descriptor is ready.

use std::time::{Duration, Instant};

use crate::call::Call;
use crate::clock::Clock;
use crate::errno::{Errno, Outcome};
use crate::files::{Descriptor, Fd, Files, rights};
use crate::wait::{self, Direction, Waiter};

/// It bounds what a guest's count makes the host allocate.
pub(super) const LIMIT: (u32, Errno) = (1 << 16, Errno::INVAL);

pub(super) const CLOCK: u8 = 0;
const READ: u8 = 1;
const WRITE: u8 = 2;

/// The guest's own value, the type, and then a clock's id, timeout, precision and flags, or else
/// a descriptor.
type RawSubscription = [u64; 6];
/// The guest's own value, the error and the type, a count of bytes, and flags.
type RawEvent = [u64; 4];

struct Subscription {
    userdata: u64,
    ty: u8,
    awaits: Awaits,
}

enum Awaits {
    Time(Instant),
    Descriptor(Descriptor, Direction),
    /// It cannot be waited for, which is reported at once.
    Nothing(Errno),
}

pub fn poll_oneoff(call: &mut Call, list: u32, events: u32, count: u32, result: u32) -> Outcome {
    let list = call.array(list, count, LIMIT)?;
    wait_for(call, list, events, result)
}

pub(super) fn wait_for(
    call: &mut Call,
    list: Vec<RawSubscription>,
    events: u32,
    result: u32,
) -> Outcome {
    let events = call.span(events, (list.len() * size_of::<RawEvent>()) as u64)?;
    if list.is_empty() {
        return Err(Errno::INVAL.into());
    }
    call.returning(result, |call| {
        let start = Instant::now();
        let subscriptions = (list.into_iter())
            .map(|raw| Subscription::decode(call.files(), raw, start))
            .collect::<Result<Vec<_>, _>>()?;
        let mut fds: Vec<_> = subscriptions.iter().filter_map(Subscription::fd).collect();
        let deadline = subscriptions.iter().filter_map(|it| it.due(start)).min();
        wait::any(&mut fds, deadline, call.watch)?;

        let (mut found, end) = (fds.iter(), Instant::now());
        let happened: Vec<_> = (subscriptions.iter())
            .filter_map(|it| it.event(it.fd().and_then(|_| found.next()), end))
            .collect();
        call.write(events.start, &happened)?;
        Ok(happened.len() as u32)
    })
}

impl Subscription {
    fn decode(files: &Files, raw: RawSubscription, start: Instant) -> Result<Self, Errno> {
        let [userdata, ty, subject, timeout, _precision, flags] = raw;
        let on_descriptor = |right, direction| {
            let descriptor = files.get(subject as Fd)?;
            descriptor.require(right | rights::POLL_FD_READWRITE)?;
            Ok(Awaits::Descriptor(descriptor, direction))
        };
        let awaits = match ty as u8 {
            CLOCK => on_clock(subject as u32, timeout, flags as u16, start),
            READ => on_descriptor(rights::FD_READ, Direction::In),
            WRITE => on_descriptor(rights::FD_WRITE, Direction::Out),
            _ => return Err(Errno::INVAL),
        };
        Ok(Self {
            userdata,
            ty: ty as u8,
            awaits: awaits.unwrap_or_else(Awaits::Nothing),
        })
    }

    fn fd(&self) -> Option<Waiter<'_>> {
        match &self.awaits {
            Awaits::Descriptor(it, direction) => Some(Waiter::new(it.host()?, *direction)),
            _ => None,
        }
    }

    /// When it happens, unless only the system can tell.
    fn due(&self, start: Instant) -> Option<Instant> {
        match &self.awaits {
            Awaits::Time(time) => Some(*time),
            _ => self.fd().is_none().then_some(start),
        }
    }

    fn event(&self, found: Option<&Waiter>, now: Instant) -> Option<RawEvent> {
        let (error, bytes) = match &self.awaits {
            Awaits::Time(time) if *time > now => return None,
            Awaits::Descriptor(..) if found.is_some_and(|found| !found.is_ready) => return None,
            Awaits::Descriptor(it, _) if self.ty == READ => (Errno::SUCCESS, it.readable_bytes()),
            Awaits::Time(_) | Awaits::Descriptor(..) => (Errno::SUCCESS, 0),
            Awaits::Nothing(error) => (*error, 0),
        };
        let hung_up = found.is_some_and(|it| it.has_hung_up);
        let error_and_type = u64::from(error.0) | u64::from(self.ty) << 16;
        Some([self.userdata, error_and_type, bytes, hung_up.into()])
    }
}

fn on_clock(id: u32, timeout: u64, flags: u16, start: Instant) -> Result<Awaits, Errno> {
    let clock = Clock::numbered(id)?;
    if !matches!(clock, Clock::Realtime | Clock::Monotonic) {
        return Err(Errno::NOTSUP);
    }
    let (from, nanos) = match flags {
        0 => (start, timeout),
        // The clock is read first, so that the wait cannot end early by it.
        1 => timeout
            .checked_sub(clock.now()?)
            .map_or((start, 0), |left| (Instant::now(), left)),
        _ => return Err(Errno::INVAL),
    };
    let time = from.checked_add(Duration::from_nanos(nanos));
    time.map(Awaits::Time).ok_or(Errno::OVERFLOW)
}
