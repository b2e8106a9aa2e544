//! Copies between a list and a class that `register_vector` made. Its methods are given by their
//! positions in the registry.

use runtime::{Trap, TrapKind};

use super::registry::{Callable, Integer, Registry, Type};
use super::{Embind, Ownership};
use crate::bytes::Element;
use crate::error::Completion;
use crate::value::Value;

fn methods<const N: usize>(registry: &Registry, at: [usize; N]) -> Result<[&Callable; N], Trap> {
    match at.iter().all(|&it| it < registry.callables.len()) {
        true => Ok(at.map(|it| &registry.callables[it])),
        false => Err(Trap::host(
            "the module has not registered a vector as it did for the binding",
        )),
    }
}

/// The class that has this `push_back`, and the typed array for its items if there is one.
fn numbers(registry: &Registry, push: &Callable) -> Option<(usize, Element)> {
    use Element::*;
    let element = match registry.ty(*push.params.get(1)?)? {
        Type::Float { is_double } => [Float32Array, Float64Array][usize::from(is_double)],
        Type::Integer(Integer { bits, is_signed }) => {
            (match bits {
                8 => [Uint8Array, Int8Array],
                16 => [Uint16Array, Int16Array],
                32 => [Uint32Array, Int32Array],
                _ => [BigUint64Array, BigInt64Array],
            })[usize::from(is_signed)]
        }
        _ => return None,
    };
    Some((registry.class(push.class?)?, element))
}

impl<H> Embind<'_, H> {
    /// With its `push_back`, `size` and `get`.
    pub fn vector_to_list(
        &mut self,
        at: (usize, usize, usize),
        args: &[Value],
    ) -> Result<Value, Trap> {
        let registry = self.registry();
        let outcome = self.read_vector(&registry, methods(&registry, at.into())?, args[0]);
        self.js().uncaught(outcome)
    }

    /// With its constructor, `push_back` and `resize`.
    pub fn list_to_vector(
        &mut self,
        at: (usize, usize, usize),
        args: &[Value],
    ) -> Result<Value, Trap> {
        let registry = self.registry();
        let outcome = self.fill_vector(&registry, methods(&registry, at.into())?, args[0]);
        self.js().uncaught(outcome)
    }

    fn read_vector(
        &mut self,
        registry: &Registry,
        [push, size, get]: [&Callable; 3],
        vector: Value,
    ) -> Completion {
        let len = self.invoke(size, Ownership::Copied, &[vector])?;
        let len = self.js().size(len)?;
        if let Some(numbers) = numbers(registry, push) {
            return self.contents(numbers, vector, len);
        }
        let list = self.js().array([])?;
        for place in 0..len {
            let item = self.invoke(get, Ownership::Copied, &[vector, Value::count(place)])?;
            self.js().set_item(list, place, item)?;
        }
        Ok(list)
    }

    fn fill_vector(
        &mut self,
        registry: &Registry,
        [new, push, resize]: [&Callable; 3],
        list: Value,
    ) -> Completion {
        let len = self.js().length(list).ok_or(TrapKind::TypeMismatch)?;
        let vector = self.invoke(new, Ownership::Constructed, &[])?;
        if let Some(numbers) = numbers(registry, push) {
            self.invoke(
                resize,
                Ownership::Copied,
                &[vector, Value::count(len), Value::count(0)],
            )?;
            let contents = self.contents(numbers, vector, len)?;
            self.js().call_method(contents, "set", &[list])?;
            return Ok(vector);
        }
        for place in 0..len {
            let item = self.js().item(list, place)?;
            self.invoke(push, Ownership::Copied, &[vector, item])?;
        }
        Ok(vector)
    }

    /// A view of a `std::vector` of numbers, which starts with the bounds of its items.
    fn contents(
        &mut self,
        (class, element): (usize, Element),
        vector: Value,
        len: usize,
    ) -> Completion {
        let address = self.object_as(class, vector)?;
        let [start, end]: [u32; 2] = self.memory().load(address)?;
        if end.wrapping_sub(start) as usize != len.saturating_mul(element.size()) {
            return Err(Trap::host("the class is no `std::vector`: use its own methods").into());
        }
        self.js().memory_view(element, start as usize, len)
    }
}
