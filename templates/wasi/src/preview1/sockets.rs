//! Preview 1 cannot create a socket and none can be granted, so no descriptor is one.

use crate::call::Call;
use crate::errno::{Errno, Outcome};
use crate::files::Fd;

fn refuse(call: &Call, fd: Fd) -> Outcome {
    call.files().get(fd)?;
    Err(Errno::NOTSOCK.into())
}

pub fn sock_accept(call: &mut Call, fd: Fd, _: u32, _: u32) -> Outcome {
    refuse(call, fd)
}

pub fn sock_recv(call: &mut Call, fd: Fd, _: u32, _: u32, _: u32, _: u32, _: u32) -> Outcome {
    refuse(call, fd)
}

pub fn sock_send(call: &mut Call, fd: Fd, _: u32, _: u32, _: u32, _: u32) -> Outcome {
    refuse(call, fd)
}

pub fn sock_shutdown(call: &mut Call, fd: Fd, _: u32) -> Outcome {
    refuse(call, fd)
}
