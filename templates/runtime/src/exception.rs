//! Exceptions as the host sees them.

use std::rc::Rc;
use std::sync::Arc;

use crate::abi::{FuncType, ValType};
use crate::func::{decode_all, encode_all};
use crate::store::{Handle, StoreData, StoreId};
use crate::unwind::Thrower;
use crate::{AsStore, Trap, TrapKind, Val};

/// Its address is the tag's identity.
pub(crate) struct TagData {
    pub ty: FuncType,
}

/// A kind of exception in a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag(pub(crate) Handle<TagData>);

impl Tag {
    /// Creates a tag, unlike any other, whose exceptions carry values of these types.
    pub fn new(store: &mut impl AsStore, params: &[ValType]) -> Self {
        Self::create(
            store.as_store(),
            FuncType {
                params: params.to_vec(),
                results: Vec::new(),
            },
        )
    }

    pub(crate) fn create(store: &StoreData, ty: FuncType) -> Self {
        store.thrower.set(Some(Thrower::LINKED));
        let tag = Rc::new(TagData { ty });
        // SAFETY: the store keeps the tag from the next line on.
        let handle = unsafe { Handle::new(store, Rc::as_ptr(&tag)) };
        store.kept.borrow_mut().push(tag);
        Self(handle)
    }

    /// The types of its exceptions' values.
    ///
    /// # Errors
    /// If it belongs to another store.
    pub fn params(self, store: &impl AsStore) -> Result<&[ValType], Trap> {
        Ok(&self.0.get(store.as_store())?.ty.params)
    }
}

/// A tag and its values. A host function throws one by returning `Err(exception.into())`.
#[derive(Clone, Debug, PartialEq)]
pub struct Exception {
    tag: Tag,
    pub(crate) values: Vec<Val>,
}

impl Exception {
    /// An exception to throw.
    ///
    /// # Errors
    /// If the values do not fit the tag, or anything belongs to another store.
    pub fn new(store: &impl AsStore, tag: Tag, values: Vec<Val>) -> Result<Self, Trap> {
        encode_all(&values, tag.params(store)?, store.as_store())?;
        Ok(Self { tag, values })
    }

    /// Which kind of exception it is.
    pub fn tag(&self) -> Tag {
        self.tag
    }

    /// The values that it carries.
    pub fn values(&self) -> &[Val] {
        &self.values
    }

    pub(crate) fn from_heap(store: &StoreData, exnref: u64) -> Option<Self> {
        let (tag, slots) = store.exceptions.borrow().contents(exnref)?;
        // SAFETY: the heap holds only this store's tags, each with values of its types.
        unsafe {
            let values = decode_all(&slots, &(*tag).ty.params, store);
            Some(Self {
                tag: Tag(Handle::new(store, tag)),
                values,
            })
        }
    }
}

/// A reference to an exception that a guest caught. It keeps that exception alive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExnRef {
    store: StoreId,
    /// The heap sees from the count that the host still holds it.
    exnref: Arc<u64>,
}

impl ExnRef {
    pub(crate) fn from_raw(store: &StoreData, exnref: u64) -> Option<Self> {
        let exnref = store.exceptions.borrow_mut().hold(exnref)?;
        Some(Self {
            store: store.id,
            exnref,
        })
    }

    pub(crate) fn to_raw(&self, store: &StoreData) -> Result<u64, Trap> {
        if self.store == store.id {
            Ok(*self.exnref)
        } else {
            Err(TrapKind::ForeignHandle.into())
        }
    }

    /// The exception's tag and values.
    ///
    /// # Errors
    /// If it belongs to another store.
    pub fn exception(&self, store: &impl AsStore) -> Result<Exception, Trap> {
        let store = store.as_store();
        Exception::from_heap(store, self.to_raw(store)?)
            .ok_or_else(|| TrapKind::NullReference.into())
    }
}
