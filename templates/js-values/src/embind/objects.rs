//! Objects of the module's classes, which stay in the guest.
//!
//! A handle's class is the object's most derived one, and the lower half of its address is that of
//! the object as this class. The upper half is that of the smart pointer that holds it, or 0.

use runtime::raw::Keeper;
use runtime::{Trap, Val};

use super::registry::Sharing;
use super::{Embind, Temporary, word};
use crate::error::Completion;
use crate::value::Value;

/// Whose a result is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ownership {
    /// A constructor's: the host's, even if it comes as a pointer.
    Constructed,
    /// The host's, unless it comes as a raw pointer, which says nothing about that.
    Copied,
    /// The guest's.
    Referenced,
}

impl Ownership {
    pub(super) fn of_pointer(self) -> Self {
        match self {
            Self::Constructed => self,
            _ => Self::Referenced,
        }
    }
}

struct Object {
    class: usize,
    address: u32,
    smart_pointer: Option<u32>,
}

impl<H> Embind<'_, H> {
    /// Destroys an object, whoever's it was. Its handle must have been released.
    pub fn delete(&mut self, args: &[Value]) -> Result<Value, Trap> {
        let object = self.object(args[0]);
        let (object, registry) = (self.js().uncaught(object)?, self.registry());
        let smart_type = self.smart_type(&object);
        self.discard(match object.smart_pointer.zip(smart_type) {
            Some((at, ty)) => Temporary::Object(at, registry.smart_pointers[ty].destructor),
            None => Temporary::Object(object.address, registry.classes[object.class].destructor),
        })?;
        Ok(Value::Undefined)
    }

    fn object(&mut self, value: Value) -> Completion<Object> {
        let classes = self.state().registry.classes.len();
        let mut js = self.js();
        match js.instance_of_guest(value) {
            Some((class, address)) if (class as usize) < classes => Ok(Object {
                class: class as usize,
                address: address as u32,
                smart_pointer: Some((address >> 32) as u32).filter(|&it| it != 0),
            }),
            _ => js.throw(
                "TypeError",
                "The value is no object of the module's classes",
            ),
        }
    }

    fn smart_type(&mut self, object: &Object) -> Option<usize> {
        self.state()
            .smart_types
            .get(&object.smart_pointer?)
            .copied()
    }

    /// The address of the part of an object that is of this class.
    pub(super) fn object_as(&mut self, wanted: usize, value: Value) -> Completion<u32> {
        let Object {
            class, mut address, ..
        } = self.object(value)?;
        let registry = self.registry();
        if !registry.lineage(class).any(|it| it == wanted) {
            let [given, wanted] = [class, wanted].map(|it| &registry.classes[it].name);
            return self
                .js()
                .throw("TypeError", &format!("A {given} is no {wanted}"));
        }
        for class in registry.lineage(class).take_while(|&it| it != wanted) {
            address = self.address_from(registry.classes[class].upcast, &[address])?;
        }
        Ok(address)
    }

    /// An object as its most derived class that the module has registered.
    fn most_derived(&mut self, class: usize, address: u32) -> Result<(usize, u32), Trap> {
        let registry = self.registry();
        let actual = self.address_from(registry.classes[class].actual_type, &[address])?;
        let actual = registry.class(actual);
        let Some(actual) = actual.filter(|&it| registry.lineage(it).any(|it| it == class)) else {
            return Ok((class, address));
        };
        let steps = Vec::from_iter(registry.lineage(actual).take_while(|&it| it != class));
        let downcast =
            |at, &step: &usize| self.address_from(registry.classes[step].downcast, &[at]);
        Ok((actual, steps.iter().rev().try_fold(address, downcast)?))
    }

    fn adopt(&mut self, object: Object, destructor: u32, ownership: Ownership) -> Completion {
        let cleanup = self.cleanup(destructor, object.smart_pointer.unwrap_or(object.address))?;
        let cleanup = (ownership != Ownership::Referenced).then_some(cleanup);
        let address =
            u64::from(object.smart_pointer.unwrap_or(0)) << 32 | u64::from(object.address);
        let resource = Keeper::of(&self.instance).adopt(object.class as u32, address, cleanup);
        self.js().instance(resource)
    }

    pub(super) fn lift_object(
        &mut self,
        class: usize,
        address: u32,
        ownership: Ownership,
    ) -> Completion {
        if address == 0 {
            return Ok(Value::Null);
        }
        let (class, address) = self.most_derived(class, address)?;
        let object = Object {
            class,
            address,
            smart_pointer: None,
        };
        let destructor = self.state().registry.classes[class].destructor;
        self.adopt(object, destructor, ownership)
    }

    fn pointee_class(&mut self, place: usize) -> Result<usize, Trap> {
        let registry = self.registry();
        let class = registry.class(registry.smart_pointers[place].pointee);
        class.ok_or_else(|| Trap::host("the module has a smart pointer to what is no class"))
    }

    pub(super) fn lift_smart(&mut self, place: usize, at: u32, ownership: Ownership) -> Completion {
        let smart = self.state().registry.smart_pointers[place];
        let address = self.address_from(smart.get, &[at])?;
        if address == 0 {
            let own = Temporary::Object(at, smart.destructor);
            return self.finish(Ok(Value::Null), [own]);
        }
        // A real one lies in the memory, which thus limits how many there are.
        self.memory().load::<u32>(at)?;
        let known = self.state().smart_types.len();
        self.js().check_room(known * size_of::<[usize; 4]>())?;
        self.state().smart_types.insert(at, place);
        let class = self.pointee_class(place)?;
        let (class, address) = self.most_derived(class, address)?;
        let object = Object {
            class,
            address,
            smart_pointer: Some(at),
        };
        self.adopt(object, smart.destructor, ownership)
    }

    pub(super) fn lower_smart(
        &mut self,
        place: usize,
        value: Value,
    ) -> Completion<(Val, Option<Temporary>)> {
        let smart = self.state().registry.smart_pointers[place];
        if value.is_nullish() {
            let null = self.address_from(smart.constructor, &[])?;
            return Ok((word(null), Some(Temporary::Object(null, smart.destructor))));
        }
        let class = self.pointee_class(place)?;
        let (address, object) = (self.object_as(class, value)?, self.object(value)?);
        let Some((at, own_type)) = object.smart_pointer.zip(self.smart_type(&object)) else {
            return self
                .js()
                .throw("TypeError", "The object is not held by a smart pointer");
        };
        let own = self.state().registry.smart_pointers[own_type];
        if own_type == place || smart.sharing == Sharing::Intrusive {
            return Ok((word(at), None));
        }
        // A `std::shared_ptr` is the object's address and that of its counts. The guest copies its
        // argument, so one that shares the counts can be lent to it without being counted itself.
        if smart.sharing == Sharing::Aliased && own.sharing == Sharing::Aliased {
            let [pointee, counts]: [u32; 2] = self.memory().load(at)?;
            if pointee == self.address_from(own.get, &[at])? {
                let alias = self.allocate(size_of::<[u32; 2]>())?;
                self.memory().store(alias, [address, counts])?;
                return Ok((word(alias), Some(Temporary::Block(alias))));
            }
        }
        self.js().throw(
            "TypeError",
            "The object is held by another type of smart pointer",
        )
    }
}
