//! Stopping the threads that a guest has started.

use std::sync::Arc;

use super::Interrupt;
use crate::store::{StoreData, StoreId};
use crate::sys::ProcessLock;

/// The stores of one guest's threads, led by the store that started the first.
#[derive(Clone)]
pub struct Group {
    id: StoreId,
    leader: Arc<Interrupt>,
}

impl Group {
    /// Adds `new` to the group of `spawner`, which leads it if it has none.
    pub(crate) fn enlist(spawner: &StoreData, new: &StoreData) -> Self {
        let [own, follower] = [spawner, new].map(|store| store.interrupt_handle().interrupt);
        let lock = &ProcessLock::take();
        let inherited = own.state.get(lock).group.clone();
        let group = inherited.unwrap_or_else(|| Self {
            id: spawner.id,
            leader: own.clone(),
        });
        follower.state.get(lock).group = Some(group.clone());
        let member = (group.id, follower.clone());
        group.leader.state.get(lock).followers.push(member);
        // The group may have been stopped just before `new` joined it.
        if own.state.get(lock).is_due() {
            follower.request(lock);
        }
        group
    }

    pub(super) fn leave(self, lock: &ProcessLock, member: &Interrupt) {
        let followers = &mut self.leader.state.get(lock).followers;
        followers.retain(|(_, follower)| !std::ptr::eq(&**follower, member));
    }

    /// Whether the store that led it has been replaced by a reset.
    pub fn was_reset(&self) -> bool {
        let lock = &ProcessLock::take();
        let leader = self.leader.state.get(lock);
        !leader.serves(self.id) && !leader.stores.is_empty()
    }

    /// Interrupts every store, the leader included, but not one that has replaced the leader.
    pub fn interrupt(&self) {
        let lock = &ProcessLock::take();
        if self.leader.state.get(lock).serves(self.id) {
            self.leader.request(lock);
        }
    }

    /// Interrupts every store but the leader.
    pub fn interrupt_followers(&self) {
        let lock = &ProcessLock::take();
        (self.leader.state.get(lock)).interrupt_followers(lock, Some(self.id));
    }
}
