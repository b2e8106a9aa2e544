//! What the new code does, and moves that must happen as if at once.

use super::ssa::{ALLOCATABLE, Mask};
use crate::compiler::x86::mir::members;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(u8),
    /// By its offset from the stack pointer.
    Slot(u32),
    /// Only ever a source.
    Constant(u64),
}

impl Place {
    fn mask(self) -> Mask {
        match self {
            Self::Register(register) => 1 << register,
            _ => 0,
        }
    }
}

/// No move or swap changes the flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// To the first place, from the second.
    Move(Place, Place),
    Swap(u8, u8),
    Op(usize),
}

/// Orders `moves`, as (to, from), which has a pair for every register that must hold something
/// afterwards. `scratch` is a slot that holds nothing.
pub fn sequence(moves: &mut Vec<(Place, Place)>, scratch: u32, actions: &mut Vec<Action>) {
    let mut settled: Mask = 0;
    loop {
        moves.retain(|(to, from)| {
            settled |= if to == from { to.mask() } else { 0 };
            to != from
        });
        let is_ready = |(to, _): &(Place, Place)| moves.iter().all(|(_, from)| from != to);
        // Slots first, while there is most likely a register to go through.
        let ready = (moves.iter())
            .position(|it| it.0.mask() == 0 && is_ready(it))
            .or_else(|| moves.iter().position(is_ready));
        if let Some(ready) = ready {
            let (to, mut from) = moves.swap_remove(ready);
            let busy = moves.iter().fold(settled, |all, it| all | it.1.mask());
            if let (Place::Slot(_), Place::Slot(_)) = (to, from)
                && let Some(spare) = members(ALLOCATABLE & !busy).next().map(Place::Register)
            {
                actions.push(Action::Move(spare, from));
                from = spare;
            }
            actions.push(Action::Move(to, from));
            settled |= to.mask();
            continue;
        }
        // Only cycles are left.
        let renamed = match moves.first() {
            None => return,
            Some(&(to @ Place::Register(first), from @ Place::Register(second))) => {
                actions.push(Action::Swap(first, second));
                [(to, from), (from, to)]
            }
            Some(&(from, _)) => {
                let to = Place::Slot(scratch);
                actions.push(Action::Move(to, from));
                [(from, to); 2]
            }
        };
        for (_, from) in moves.iter_mut() {
            let new = renamed.iter().find(|(old, _)| old == from);
            *from = new.map_or(*from, |(_, new)| *new);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_set_of_moves_acts_as_one() {
        let registers = members(ALLOCATABLE).map(Place::Register);
        let places: Vec<Place> = registers.chain((0..6).map(Place::Slot)).collect();
        let all = [&places[..], &[Place::Slot(99), Place::Constant(7)]].concat();
        let index = |place: Place| all.iter().position(|it| *it == place).unwrap();
        for seed in 0..5000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut sources = places.clone();
            random.shuffle(&mut sources);
            for _ in 0..random.usize(..4) {
                sources[random.usize(..places.len())] = sources[random.usize(..places.len())];
                sources[random.usize(..places.len())] = Place::Constant(7);
            }
            let mut wanted: Vec<_> = places.iter().copied().zip(sources).collect();
            wanted.retain(|_| seed % 2 == 0 || random.u8(..4) > 0);
            let (mut actions, mut contents) = (Vec::new(), all.clone());
            sequence(&mut wanted.clone(), 99, &mut actions);
            for action in actions {
                match action {
                    Action::Move(to, from) => contents[index(to)] = contents[index(from)],
                    Action::Swap(first, second) => contents.swap(
                        index(Place::Register(first)),
                        index(Place::Register(second)),
                    ),
                    Action::Op(_) => unreachable!(),
                }
            }
            for (to, from) in wanted {
                assert_eq!(contents[index(to)], from, "seed {seed}");
            }
        }
    }
}
