//! Rust's types as JavaScript values, and back.

use runtime::Trap;
use runtime::raw::Handle;

use crate::bytes::Element;
use crate::error::Completion;
use crate::realm::Js;
use crate::value::Value;

pub trait ToJs {
    fn to_js(&self, js: &mut Js) -> Completion;

    /// An array, or a typed array if there is one for this type.
    fn slice_to_js(items: &[Self], js: &mut Js) -> Completion
    where
        Self: Sized,
    {
        let items = items.iter().map(|it| it.to_js(js));
        let items = items.collect::<Completion<Vec<_>>>()?;
        js.array(items)
    }
}

/// Nothing is coerced: a value of another type than was declared is an error.
pub trait FromJs: Sized {
    fn from_js(js: &mut Js, value: Value) -> Completion<Self>;

    fn vec_from_js(js: &mut Js, value: Value) -> Completion<Vec<Self>> {
        if js.length(value).is_none() {
            return js.mismatch(value, "an array");
        }
        let items = js.items(value)?.into_iter();
        js.spend(items.len() * size_of::<Self>())?;
        items.map(|item| Self::from_js(js, item)).collect()
    }
}

impl Js<'_> {
    pub fn mismatch<T>(&self, value: Value, wanted: &str) -> Completion<T> {
        let found = match value {
            Value::Null => "null",
            Value::Object(_) => self.class_of(value),
            _ => self.type_of(value),
        };
        Err(Trap::host(format!(
            "the module gave {found} where it declares {wanted}"
        ))
        .into())
    }

    /// Counts a copy for the host against the limit, since a guest's list may name one value often.
    fn copied<T>(&mut self, bytes: usize, copy: T) -> Completion<T> {
        self.spend(bytes).map(|()| copy)
    }

    pub fn field<T: FromJs>(&mut self, object: Value, name: &str) -> Completion<T> {
        if !matches!(object, Value::Object(_)) {
            return self.mismatch(object, "an object");
        }
        let value = self.property(object, name)?;
        T::from_js(self, value)
    }

    /// An enum's case is its number.
    pub fn case(&self, number: i64) -> Value {
        match crate::coerce::is_safe_integer(number as f64) {
            true => Value::Number(number as f64),
            false => Value::BigInt(number.into()),
        }
    }

    pub fn find_case<T>(
        &mut self,
        value: Value,
        cases: impl IntoIterator<Item = (T, i64)>,
    ) -> Completion<T> {
        let number = i64::from_js(self, value)?;
        let case = cases.into_iter().find(|it| it.1 == number);
        case.map_or_else(|| self.mismatch(value, "an enum's case"), |it| Ok(it.0))
    }

    pub fn lent_handle(&mut self, handle: &impl Handle) -> Completion {
        self.instance(handle.resource().lend())
    }

    pub fn handle<T: Handle>(&mut self, value: Value) -> Completion<T> {
        let class = self.instance_of_guest(value).map(|it| it.0);
        let fitting = class.filter(|class| T::CLASSES.contains(class));
        match fitting.and_then(|_| self.take_resource(value)) {
            Some(resource) => Ok(T::from_resource(resource)),
            None => self.mismatch(value, "an object of one of its classes"),
        }
    }
}

macro_rules! numbers {
    ($($ty:ident $element:ident $variant:ident $wide:ident;)*) => {$(
        impl ToJs for $ty {
            fn to_js(&self, _: &mut Js) -> Completion {
                Ok(Value::$variant($wide::from(*self)))
            }

            fn slice_to_js(items: &[Self], js: &mut Js) -> Completion {
                let bytes = bytemuck::cast_slice(items).to_vec();
                js.typed_array(Element::$element, bytes)
            }
        }

        impl FromJs for $ty {
            fn from_js(js: &mut Js, value: Value) -> Completion<Self> {
                let is_float = 0.5 as $ty != 0 as $ty;
                match value {
                    Value::Number(it) if is_float || it as $ty as f64 == it => Ok(it as $ty),
                    Value::BigInt(it) if it as $ty as i128 == it => Ok(it as $ty),
                    _ => js.mismatch(value, concat!("`", stringify!($ty), "`")),
                }
            }

            fn vec_from_js(js: &mut Js, value: Value) -> Completion<Vec<Self>> {
                if js.length(value).is_none() && js.as_view(value).is_none() {
                    return js.mismatch(value, "an array");
                }
                let bytes = js.bytes_as(Element::$element, value)?;
                let items = bytemuck::allocation::try_cast_vec(bytes);
                let items = items.unwrap_or_else(|it| bytemuck::pod_collect_to_vec(&it.1));
                js.copied(size_of_val(&items[..]), items)
            }
        }
    )*};
}

numbers! {
    u8 Uint8Array Number f64;
    i8 Int8Array Number f64;
    u16 Uint16Array Number f64;
    i16 Int16Array Number f64;
    u32 Uint32Array Number f64;
    i32 Int32Array Number f64;
    u64 BigUint64Array BigInt i128;
    i64 BigInt64Array BigInt i128;
    f32 Float32Array Number f64;
    f64 Float64Array Number f64;
}

impl ToJs for bool {
    fn to_js(&self, _: &mut Js) -> Completion {
        Ok(Value::Bool(*self))
    }
}

impl FromJs for bool {
    fn from_js(js: &mut Js, value: Value) -> Completion<Self> {
        match value {
            Value::Bool(it) => Ok(it),
            _ => js.mismatch(value, "a boolean"),
        }
    }
}

impl ToJs for str {
    fn to_js(&self, js: &mut Js) -> Completion {
        js.string(self)
    }
}

impl ToJs for String {
    fn to_js(&self, js: &mut Js) -> Completion {
        js.string(self.as_str())
    }
}

impl FromJs for String {
    fn from_js(js: &mut Js, value: Value) -> Completion<Self> {
        match value {
            Value::String(it) => js.copied(js.text(it).len(), js.text(it).to_owned()),
            _ => js.mismatch(value, "a string"),
        }
    }
}

impl FromJs for () {
    fn from_js(_: &mut Js, _: Value) -> Completion<Self> {
        Ok(())
    }
}

impl<T: ToJs + ?Sized> ToJs for &T {
    fn to_js(&self, js: &mut Js) -> Completion {
        T::to_js(self, js)
    }
}

impl<T: ToJs + ?Sized> ToJs for &mut T {
    fn to_js(&self, js: &mut Js) -> Completion {
        T::to_js(self, js)
    }
}

impl<T: ToJs> ToJs for [T] {
    fn to_js(&self, js: &mut Js) -> Completion {
        T::slice_to_js(self, js)
    }
}

impl<T: ToJs> ToJs for Vec<T> {
    fn to_js(&self, js: &mut Js) -> Completion {
        T::slice_to_js(self, js)
    }
}

impl<T: FromJs> FromJs for Vec<T> {
    fn from_js(js: &mut Js, value: Value) -> Completion<Self> {
        T::vec_from_js(js, value)
    }
}

impl<T: ToJs> ToJs for Option<T> {
    fn to_js(&self, js: &mut Js) -> Completion {
        (self.as_ref()).map_or(Ok(Value::Undefined), |it| it.to_js(js))
    }
}

impl<T: FromJs> FromJs for Option<T> {
    fn from_js(js: &mut Js, value: Value) -> Completion<Self> {
        let given = Some(value).filter(|it| !it.is_nullish());
        given.map(|it| T::from_js(js, it)).transpose()
    }
}

macro_rules! tuples {
    ($(($($item:ident $place:tt)*))*) => {$(
        impl<$($item: ToJs),*> ToJs for ($($item,)*) {
            fn to_js(&self, js: &mut Js) -> Completion {
                let items = [$(self.$place.to_js(js)?),*];
                js.array(items)
            }
        }

        impl<$($item: FromJs),*> FromJs for ($($item,)*) {
            fn from_js(js: &mut Js, value: Value) -> Completion<Self> {
                Ok(($(js.field::<$item>(value, stringify!($place))?,)*))
            }
        }
    )*};
}

tuples! {
    (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8)
}

/// Plain data, as `JSON.parse` would make it, except that a large integer stays exact as a BigInt.
pub struct Serde<T>(pub T);

impl<T: serde::Serialize> ToJs for Serde<T> {
    fn to_js(&self, js: &mut Js) -> Completion {
        js.parse_json(&serde_json::to_string(&self.0).map_err(Trap::host)?, true)
    }
}

impl ToJs for serde_json::Value {
    fn to_js(&self, js: &mut Js) -> Completion {
        Serde(self).to_js(js)
    }
}

impl FromJs for serde_json::Value {
    fn from_js(js: &mut Js, value: Value) -> Completion<Self> {
        js.plain_data(value)
    }
}

/// A picture, as JavaScript's `ImageData` holds one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ImageData {
    /// Red, green, blue and alpha of each pixel, row by row.
    pub data: Vec<u8>,
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
}

impl ToJs for ImageData {
    fn to_js(&self, js: &mut Js) -> Completion {
        let data = js.typed_array(Element::Uint8ClampedArray, self.data.clone())?;
        let (width, height) = (self.width.to_js(js)?, self.height.to_js(js)?);
        let class = js.global("ImageData")?;
        js.construct(class, &[data, width, height])
    }
}

impl FromJs for ImageData {
    fn from_js(js: &mut Js, value: Value) -> Completion<Self> {
        Ok(Self {
            data: js.field(value, "data")?,
            width: js.field(value, "width")?,
            height: js.field(value, "height")?,
        })
    }
}

/// Implements [`ToJs`] and [`FromJs`] for one of a binding's declared types.
#[doc(hidden)]
#[macro_export]
macro_rules! convertible {
    (record $name:ident $(, $field:ident: $key:literal)*) => {
        $crate::convertible!(@ $name, |_this, _js, _value| {
            let fields = [$(($key, $crate::raw::ToJs::to_js(&_this.$field, _js)?)),*];
            _js.object(&fields)
        }, Ok(Self { $($field: _js.field(_value, $key)?),* }));
    };
    (enum $name:ident) => {
        $crate::convertible!(@ $name, |this, js, value| Ok(js.case(*this as i64)),
            js.find_case(value, Self::ALL.map(|case| (case, case as i64))));
    };
    (handle $name:ident) => {
        $crate::convertible!(@ $name, |this, js, value| js.lent_handle(this), js.handle(value));
    };
    (@ $name:ident, |$this:ident, $js:ident, $value:ident| $to:expr, $from:expr) => {
        impl $crate::raw::ToJs for $name {
            fn to_js(&self, $js: &mut $crate::raw::Js) -> $crate::raw::Completion {
                let $this = self;
                $to
            }
        }

        impl $crate::raw::FromJs for $name {
            fn from_js(
                $js: &mut $crate::raw::Js,
                $value: $crate::raw::Value,
            ) -> $crate::raw::Completion<Self> {
                $from
            }
        }
    };
}
