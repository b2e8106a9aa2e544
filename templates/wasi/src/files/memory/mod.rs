//! `/tmp` and `/dev` for a guest that expects them. They exist only in memory, tell nothing about
//! the host, and hold no links.

mod handle;
mod tree;

use std::sync::{Arc, Mutex};

pub(super) use self::handle::{At, Handle};
use self::tree::{Device, Kind, Tree};
use super::{Descriptor, Fd, Files, rights};

/// The numbers by which paths lead into them start here. They are in no table, so they move no
/// other descriptor, count against no limit and cannot be closed.
pub(super) const FIRST_FD: Fd = 1 << 31;

const DEVICES: [(&str, Device); 4] = [
    ("null", Device::Null),
    ("random", Device::Random),
    ("urandom", Device::Random),
    ("zero", Device::Zero),
];

/// One of the two.
struct Volume {
    tree: Mutex<Tree>,
    /// Whether names can be made and removed.
    is_writable: bool,
    /// Tells its inodes from those of any other.
    device: u64,
}

impl Files {
    /// Adds each of the two unless it would hide a part of a grant. Only the first call counts.
    pub fn add_memory_directories(&self) {
        if self.in_memory.get().is_some() {
            return;
        }
        let mut devices = Tree::new(u64::MAX);
        for (name, device) in DEVICES {
            let created = devices.create(Tree::TOP, name, Kind::Device(device));
            created.expect("there is room");
        }
        let both = [
            ("/dev", devices, false),
            ("/tmp", Tree::new(self.temporary_bytes), true),
        ];
        let is_granted = |name: &str, takes_writes: bool| {
            let hides = |(dir, path): (Fd, String)| {
                // A guest that makes `tmp` in a writable grant expects the host to get it.
                let is_writable = self.change(dir, 0, |_| Ok(())).is_ok();
                (takes_writes && is_writable) || self.stat_at(dir, &path, false).is_ok()
            };
            self.leads_to_grant(name) || self.resolve(name).is_ok_and(hides)
        };
        let wanted = both.into_iter().filter(|it| !is_granted(it.0, it.2));
        let descriptors = wanted.zip(1..).map(|((name, tree, is_writable), number)| {
            let volume = Arc::new(Volume {
                tree: Mutex::new(tree),
                is_writable,
                device: u64::MAX - number,
            });
            Descriptor {
                grant: Some(name.into()),
                ..Descriptor::in_memory(Handle::top(volume), 0, rights::ALL)
            }
        });
        // Another thread may have come first, with the same.
        _ = self.in_memory.set(descriptors.collect());
    }
}
