//! A JavaScript value that belongs to the program, and to no instance.

use std::sync::Arc;

use runtime::Trap;
use runtime::raw::{Handle, Resource};

use crate::bytes::Element;
use crate::coerce::is_safe_integer;
use crate::convert::{FromJs, ToJs};
use crate::error::{Completion, deeper, unsupported};
use crate::realm::Js;
use crate::value::{Cell, Value};

/// An object of one of the module's classes, inside a [`JsValue`].
#[derive(Clone, Debug, PartialEq)]
pub struct JsHandle(Arc<Resource>);

macro_rules! js_value {
    ($($variant:ident $item:ident $($element:ident)+;)*) => {
        /// A copy of any JavaScript value. Make one with `into()`.
        #[derive(Clone, Debug, Default, PartialEq)]
        #[non_exhaustive]
        pub enum JsValue {
            #[default]
            Undefined,
            Null,
            Bool(bool),
            Number(f64),
            BigInt(i128),
            String(String),
            /// An array or a `Set`.
            Array(Vec<JsValue>),
            /// An object's properties, in their order.
            Object(Vec<(String, JsValue)>),
            Map(Vec<(JsValue, JsValue)>),
            Handle(JsHandle),
            $(
                #[doc = concat!("A typed array of `", stringify!($item), "`.")]
                $variant(Vec<$item>),
            )*
        }

        $(
            impl From<Vec<$item>> for JsValue {
                fn from(items: Vec<$item>) -> Self {
                    Self::$variant(items)
                }
            }

            impl From<&[$item]> for JsValue {
                fn from(items: &[$item]) -> Self {
                    Self::$variant(items.into())
                }
            }
        )*

        impl JsValue {
            fn typed(js: &mut Js, value: Value, element: Element) -> Completion<Self> {
                match element {
                    $($(Element::$element)|+ => Vec::from_js(js, value).map(Self::$variant),)*
                }
            }

            /// The value as plain data. Typed arrays become arrays, what is undefined is left out
            /// of objects and is null elsewhere, and a `Map` becomes an object.
            ///
            /// # Errors
            /// If it holds a handle, a BigInt beyond 64 bits, or a `Map` in the key of another.
            pub fn to_json(&self) -> Result<serde_json::Value, Trap> {
                match self {
                    $(Self::$variant(items) => Ok(items[..].into()),)*
                    _ => self.other_to_json(),
                }
            }
        }

        impl ToJs for JsValue {
            fn to_js(&self, js: &mut Js) -> Completion {
                match self {
                    $(Self::$variant(items) => items.to_js(js),)*
                    _ => self.other_to_js(js),
                }
            }
        }
    };
}

js_value! {
    Bytes u8 Uint8Array Uint8ClampedArray DataView;
    I8s i8 Int8Array;
    U16s u16 Uint16Array;
    I16s i16 Int16Array;
    U32s u32 Uint32Array;
    I32s i32 Int32Array;
    U64s u64 BigUint64Array;
    I64s i64 BigInt64Array;
    F32s f32 Float32Array;
    F64s f64 Float64Array;
}

macro_rules! from {
    ($($ty:ty => $variant:ident),*) => {$(
        impl From<$ty> for JsValue {
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

from!(bool => Bool, i32 => Number, u32 => Number, f32 => Number, f64 => Number, i64 => BigInt,
    u64 => BigInt, &str => String, String => String, Vec<JsValue> => Array);

impl From<serde_json::Value> for JsValue {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(it) => it.into(),
            Json::Number(it) => match (it.as_i128(), it.as_f64().unwrap_or(f64::NAN)) {
                (Some(exact), rounded) if !is_safe_integer(rounded) => Self::BigInt(exact),
                (_, number) => number.into(),
            },
            Json::String(it) => it.into(),
            Json::Array(items) => Self::Array(items.into_iter().map(Into::into).collect()),
            Json::Object(all) => {
                Self::Object(all.into_iter().map(|it| (it.0, it.1.into())).collect())
            }
        }
    }
}

impl JsValue {
    /// A value that holds one of the binding's handles.
    pub fn from_handle(handle: impl Handle) -> Self {
        Self::Handle(JsHandle(handle.into_resource().into()))
    }

    /// The handle that it holds, if that is a `T` and no clone of the value is left.
    pub fn into_handle<T: Handle>(self) -> Option<T> {
        match self {
            Self::Handle(JsHandle(it)) if T::CLASSES.contains(&it.class()) => {
                Arc::into_inner(it).map(T::from_resource)
            }
            _ => None,
        }
    }

    /// An object's property.
    pub fn get(&self, name: &str) -> Option<&Self> {
        match self {
            Self::Object(all) => all.iter().find(|it| it.0 == name).map(|it| &it.1),
            _ => None,
        }
    }

    /// Its text, if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// Its value, if it is a number.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    /// Its contents, if it is a buffer or an array of bytes.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    fn holds_map(&self) -> bool {
        match self {
            Self::Array(items) => items.iter().any(Self::holds_map),
            Self::Object(all) => all.iter().any(|it| it.1.holds_map()),
            _ => matches!(self, Self::Map(_)),
        }
    }

    fn other_to_json(&self) -> Result<serde_json::Value, Trap> {
        let refusal = |what| Trap::host(format!("the module gave {what}, which is no plain data"));
        Ok(match self {
            &Self::Bool(it) => it.into(),
            &Self::Number(it) if is_safe_integer(it) => (it as i64).into(),
            &Self::Number(it) => it.into(),
            &Self::BigInt(it) => serde_json::Number::from_i128(it)
                .ok_or_else(|| refusal("a BigInt beyond 64 bits"))?
                .into(),
            Self::String(it) => it.as_str().into(),
            Self::Array(items) => items.iter().map(Self::to_json).collect::<Result<_, _>>()?,
            Self::Object(all) => (all.iter().filter(|it| it.1 != Self::Undefined))
                .map(|(name, value)| Ok((name.clone(), value.to_json()?)))
                .collect::<Result<_, Trap>>()?,
            Self::Map(entries) => (entries.iter())
                .map(|(key, value)| match key {
                    Self::String(name) => Ok((name.clone(), value.to_json()?)),
                    // Its keys would be escaped once more at each level, and so double in length.
                    _ if key.holds_map() => Err(refusal("a `Map` in the key of another")),
                    _ => Ok((key.to_json()?.to_string(), value.to_json()?)),
                })
                .collect::<Result<_, Trap>>()?,
            Self::Handle(_) => return Err(refusal("an object of one of its classes")),
            _ => serde_json::Value::Null,
        })
    }

    fn other_to_js(&self, js: &mut Js) -> Completion {
        match self {
            Self::Null => Ok(Value::Null),
            &Self::Bool(it) => Ok(Value::Bool(it)),
            &Self::Number(it) => Ok(Value::Number(it)),
            &Self::BigInt(it) => Ok(Value::BigInt(it)),
            Self::String(it) => it.to_js(js),
            Self::Array(items) => items.to_js(js),
            Self::Object(all) => {
                let object = js.object(&[])?;
                for (name, value) in all {
                    let value = value.to_js(js)?;
                    js.set_property(object, name, value)?;
                }
                Ok(object)
            }
            Self::Map(entries) => {
                let (class, entries) = (js.global("Map")?, entries.to_js(js)?);
                js.construct(class, &[entries])
            }
            Self::Handle(JsHandle(it)) => js.instance(it.lend()),
            _ => Ok(Value::Undefined),
        }
    }
}

impl FromJs for JsValue {
    fn from_js(js: &mut Js, value: Value) -> Completion<Self> {
        js.snapshot_at(value, 0, 0)
    }
}

impl Js<'_> {
    pub(crate) fn plain_data(&mut self, value: Value) -> Completion<serde_json::Value> {
        let copy = self.snapshot_at(value, size_of::<serde_json::Value>(), 0)?;
        Ok(copy.to_json()?)
    }

    /// The copy counts against the limit, since shared values can make it far larger than the realm.
    fn snapshot_at(
        &mut self,
        value: Value,
        item_bytes: usize,
        depth: usize,
    ) -> Completion<JsValue> {
        let view = self.as_view(value);
        // Children are paid for before the first is copied, since that may lead back here.
        let children = |count: usize| count * size_of::<JsValue>();
        let bytes = match (value, self.cell(value)) {
            (Value::String(text), _) => self.text(text).len(),
            (_, Cell::Array(items) | Cell::Iterator(items)) => children(items.len()),
            (_, Cell::Set(entries)) => children(entries.len()),
            (_, Cell::Map(entries)) => children(2 * entries.len()),
            (_, Cell::Object(_, all)) => all.keys().map(|name| children(1) + name.len()).sum(),
            // As plain data, each item is a value of its own.
            _ => view.map_or(0, |view| view.len * item_bytes),
        };
        self.spend(bytes)?;
        let child = |js: &mut Js, value| js.snapshot_at(value, item_bytes, deeper(depth)?);
        Ok(match (value, self.cell(value), view) {
            (_, _, Some(view)) => JsValue::typed(self, value, view.element)?,
            (Value::Undefined, ..) => JsValue::Undefined,
            (Value::Null, ..) => JsValue::Null,
            (Value::Bool(it), ..) => it.into(),
            (Value::Number(it), ..) | (_, &Cell::Date(it), _) => it.into(),
            (Value::BigInt(it), ..) => JsValue::BigInt(it),
            (Value::String(it), ..) => self.text(it).into(),
            (_, Cell::Array(_) | Cell::Set(_) | Cell::Iterator(_), _) => {
                let items = self.items(value)?.into_iter();
                let items = items.map(|it| child(self, it));
                JsValue::Array(items.collect::<Completion<_>>()?)
            }
            (_, Cell::Map(entries), _) => {
                let entries = Vec::from_iter(entries.values().copied()).into_iter();
                let pairs = entries.map(|it| Ok((child(self, it.0)?, child(self, it.1)?)));
                JsValue::Map(pairs.collect::<Completion<_>>()?)
            }
            (_, Cell::Object(..), _) => {
                let mut entries = self.entries(value)?;
                if self.is_error(value) {
                    entries.retain(|it| it.0 != "name");
                    for name in ["message", "name"] {
                        entries.insert(0, (name.into(), self.property(value, name)?));
                    }
                }
                let pairs =
                    (entries.into_iter()).map(|(name, it)| child(self, it).map(|it| (name, it)));
                JsValue::Object(pairs.collect::<Completion<_>>()?)
            }
            _ => match self.take_resource(value) {
                Some(resource) => JsValue::Handle(JsHandle(resource.into())),
                None => unsupported(format_args!("returning a {}", self.type_of(value)))?,
            },
        })
    }
}
