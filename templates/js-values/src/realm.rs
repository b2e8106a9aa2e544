//! Where one instance's values live.
//!
//! Cells lie in one vector and name each other by position, so a guest's cycles leak nothing and
//! no drop recurses. Garbage is collected only where the caller knows every value that is in use.

use runtime::raw::{Access, Keeper, Resource, extension_parts, memory_limit};
use runtime::{MemoryMut, Shared, Trap, TrapKind};

use crate::error::Completion;
use crate::value::{Cell, ITEM_BYTES, Id, Text, Value};

/// The most that values may take, unless `Limits::memory_bytes` is less.
const MOST_BYTES: u64 = 2 << 30;
/// Less garbage than this is not worth a collection.
const LEAST_GARBAGE: usize = 256 << 10;
/// How deeply values may nest where they are walked.
pub(crate) const DEPTH: usize = 128;

#[derive(Clone, Default)]
pub(crate) struct Realm {
    cells: Vec<Cell>,
    free_cells: Vec<Id>,
    /// The values that the guest holds by number, each with its count of references.
    kept: Vec<(Value, u32)>,
    free_kept: Vec<u32>,
    /// Garbage counts until it is collected.
    bytes: usize,
    live_bytes: usize,
    pub global: Option<Id>,
    pub memory_buffer: Option<Id>,
    /// What the running typed calls hold, and the numbers that they have lent.
    pub pinned: Vec<Value>,
    pub lent: Vec<u32>,
    pub running_calls: usize,
    pub running_shims: usize,
    /// What the guest has said of a panic, which a trap will follow.
    pub panic: Option<String>,
}

/// An instance's values, together with the memory that some of them are views of.
pub struct Js<'a> {
    pub(crate) realm: &'a mut Realm,
    pub(crate) memory: Option<MemoryMut<'a, Shared>>,
    pub(crate) keeper: Option<&'a Keeper>,
    pub(crate) limit: usize,
}

impl<'a> Js<'a> {
    pub fn new(instance: &'a mut impl Access, memory: Option<usize>) -> Self {
        let limit = memory_limit(instance).min(MOST_BYTES) as usize;
        let (realm, memory, keeper) = extension_parts(instance, memory);
        Self {
            realm,
            memory,
            keeper: Some(keeper),
            limit,
        }
    }

    /// Fails unless `bytes` more would fit. Whatever a guest can make large asks this first.
    pub(crate) fn check_room(&self, bytes: usize) -> Completion<()> {
        if self.realm.bytes.saturating_add(bytes) <= self.limit {
            return Ok(());
        }
        let limit = self.limit;
        let message = format!("the module's JavaScript values would take more than {limit} bytes");
        let error = std::io::Error::other(message);
        Err(runtime::raw::explained(TrapKind::OutOfMemory.into(), error).into())
    }

    pub(crate) fn spend(&mut self, bytes: usize) -> Completion<()> {
        self.check_room(bytes)?;
        self.realm.bytes += bytes;
        Ok(())
    }

    pub(crate) fn store(&mut self, cell: Cell) -> Completion<Id> {
        self.spend(cell.bytes())?;
        let cells = &mut self.realm.cells;
        let id = self.realm.free_cells.pop().unwrap_or_else(|| {
            cells.push(Cell::Free);
            Id(cells.len() as u32 - 1)
        });
        cells[id.0 as usize] = cell;
        Ok(id)
    }

    pub(crate) fn create(&mut self, cell: Cell) -> Completion {
        self.store(cell).map(Value::Object)
    }

    pub fn string(&mut self, text: impl Into<Box<str>>) -> Completion {
        let id = self.store(Cell::Text(text.into()))?;
        Ok(Value::String(Text::Stored(id)))
    }

    pub fn array(&mut self, items: impl Into<Vec<Value>>) -> Completion {
        self.create(Cell::Array(items.into()))
    }

    pub fn object(&mut self, properties: &[(&str, Value)]) -> Completion {
        self.object_of("Object", properties)
    }

    /// Its map starts from a thread-local, which must stay out of the frame of an `async` call.
    #[inline(never)]
    pub(crate) fn object_of(&mut self, class: &'static str, all: &[(&str, Value)]) -> Completion {
        let properties = all.iter().map(|&(name, value)| (name.into(), value));
        self.create(Cell::Object(class, Box::new(properties.collect())))
    }

    /// A value for an object of the guest's. If it owns that, it destroys it when it is collected.
    pub fn instance(&mut self, resource: Resource) -> Completion {
        self.address_of(&resource)?;
        self.create(Cell::Instance(resource.into()))
    }

    /// The class and the address of the guest's object that `value` stands for, if any.
    pub fn instance_of_guest(&self, value: Value) -> Option<(u32, u64)> {
        match self.cell(value) {
            Cell::Instance(it) => Some((it.class(), self.address_of(it).ok()?)),
            _ => None,
        }
    }

    /// Takes the guest's object from `value`, which goes on naming it but no longer owns it.
    pub fn take_resource(&mut self, value: Value) -> Option<Resource> {
        match self.cell_mut(value)? {
            Cell::Instance(it) => {
                let lent = it.lend();
                Some(std::mem::replace(it, lent))
            }
            _ => None,
        }
    }

    fn address_of(&self, resource: &Resource) -> Result<u64, Trap> {
        resource.address(self.keeper.ok_or(TrapKind::ForeignHandle)?)
    }

    /// `Cell::Free` for what is no object.
    pub(crate) fn cell(&self, value: Value) -> &Cell {
        match value {
            Value::Object(id) => self.cell_at(id),
            _ => &Cell::Free,
        }
    }

    pub(crate) fn cell_at(&self, id: Id) -> &Cell {
        self.realm.cells.get(id.0 as usize).unwrap_or(&Cell::Free)
    }

    pub(crate) fn cell_mut(&mut self, value: Value) -> Option<&mut Cell> {
        match value {
            Value::Object(id) => self.realm.cells.get_mut(id.0 as usize),
            _ => None,
        }
    }

    pub fn text(&self, text: Text) -> &str {
        match text {
            Text::Literal(text) => text,
            Text::Stored(id) => match self.cell_at(id) {
                Cell::Text(text) => text,
                _ => "",
            },
        }
    }

    /// A number by which the guest can hold `value`, with one reference.
    pub fn keep(&mut self, value: Value) -> Completion<u32> {
        if let Some(number) = self.realm.free_kept.pop() {
            self.realm.kept[number as usize] = (value, 1);
            return Ok(number);
        }
        self.spend(2 * ITEM_BYTES)?;
        self.realm.kept.push((value, 1));
        Ok(self.realm.kept.len() as u32 - 1)
    }

    pub fn kept(&self, number: u32) -> Result<Value, Trap> {
        match self.realm.kept.get(number as usize) {
            Some(&(value, 1..)) => Ok(value),
            _ => Err(unknown_value()),
        }
    }

    pub fn retain(&mut self, number: u32) -> Result<(), Trap> {
        self.kept(number)?;
        let count = &mut self.realm.kept[number as usize].1;
        *count = count.checked_add(1).ok_or(TrapKind::IntegerOverflow)?;
        Ok(())
    }

    /// Gives up one reference.
    pub fn release(&mut self, number: u32) -> Result<Value, Trap> {
        let value = self.kept(number)?;
        let entry = &mut self.realm.kept[number as usize];
        entry.1 -= 1;
        if entry.1 == 0 {
            entry.0 = Value::Undefined;
            self.realm.free_kept.push(number);
        }
        Ok(value)
    }

    /// Whether there may be as much garbage as there are live values, or as there is room left.
    pub(crate) fn is_due(&self) -> bool {
        let Realm {
            bytes, live_bytes, ..
        } = *self.realm;
        let slack = (live_bytes + self.realm.cells.len()).max(LEAST_GARBAGE);
        bytes - live_bytes > slack.min(self.limit.saturating_sub(live_bytes) / 2)
    }

    /// Frees the cells that neither `roots` nor the realm's own lead to.
    pub(crate) fn collect(&mut self, mut roots: Vec<Id>) {
        let realm = &mut *self.realm;
        let held = realm.kept.iter().map(|it| &it.0).chain(&realm.pinned);
        roots.extend(held.filter_map(|value| value.id()));
        roots.extend(realm.global.into_iter().chain(realm.memory_buffer));
        let mut is_live = vec![false; realm.cells.len()];
        realm.bytes = realm.kept.len() * 2 * ITEM_BYTES;
        while let Some(Id(place)) = roots.pop() {
            if let Some(mark @ false) = is_live.get_mut(place as usize) {
                *mark = true;
                let cell = &realm.cells[place as usize];
                realm.bytes += cell.bytes();
                cell.each_child(|child| roots.extend(child.id()));
            }
        }
        realm.live_bytes = realm.bytes;
        let in_use = is_live.iter().rposition(|&it| it).map_or(0, |it| it + 1);
        realm.cells.truncate(in_use);
        realm.free_cells.clear();
        for place in (0..in_use).rev().filter(|&place| !is_live[place]) {
            realm.cells[place] = Cell::Free;
            realm.free_cells.push(Id(place as u32));
        }
    }
}

pub(crate) fn unknown_value() -> Trap {
    Trap::host("the module used a JavaScript value that it does not hold")
}
