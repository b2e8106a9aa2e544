//! Guests that are built from C and C++, through the API that their headers give them.

#![cfg(any(test, doctest))]

mod awaiting;
mod closures;
mod faults;
mod misuse;
mod names;
mod values;

use shapes::{Context, ErrorCode, Instance, Point, Trap};

#[derive(Default)]
struct Host {
    heard: Vec<String>,
}

impl shapes::Env for Host {
    fn on_point(
        cx: &mut Context<'_, Self>,
        label: &std::ffi::CStr,
        point: Point,
    ) -> Result<Point, Trap> {
        cx.host_mut().heard.push(format!("{label:?} {point:?}"));
        cx.add_points(point, point)
    }

    fn on_fill(
        _: &mut Context<'_, Self>,
        room: &mut [u8],
    ) -> Result<Result<u32, ErrorCode<i32>>, Trap> {
        room.iter_mut().for_each(|byte| *byte *= 10);
        Ok(match room.len() {
            0 => Err(ErrorCode(-4)),
            filled => Ok(filled as u32),
        })
    }
}

fn shapes() -> Instance<Host> {
    Instance::new(Host::default()).unwrap()
}
