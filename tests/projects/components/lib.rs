#![cfg(test)]

mod calls;
mod files;
mod sockets;

#[allow(clippy::all)]
mod relayed {
    include!("relayed.rs");
}
