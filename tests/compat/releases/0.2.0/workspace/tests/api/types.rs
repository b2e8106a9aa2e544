//! What a program relies on without running it.

use std::error::Error as StdError;
use std::ffi::{CStr, CString};
use std::fmt::Debug;
use std::hash::Hash;
use std::ops::Range;

use older::serde_json::Value as Json;
use older::{ImageData, JsError, JsHandle, JsValue};
use shapes::*;
use shop::{Borrow, Violation};

use crate::host::Host;

macro_rules! implement {
    ($([$($bounds:tt)*] $($ty:ty),*;)*) => {$({
        fn check<T: $($bounds)*>() {}
        $(check::<$ty>();)*
    })*};
}

#[test]
fn traits_are_implemented() {
    implement! {
        [Send + Unpin + 'static] shop::Instance<Host>, older::Instance, embind::Instance, served::Context<'static>;
        [Send + Sync + Unpin + Debug + 'static]
            Allocation<Point>, older::Counter, embind::Circle, shop::Counter, Canvas, Void;
        [Send + Sync + Unpin + Clone + Debug + 'static] Snapshot;
        [Send + Sync + Clone + Debug + PartialEq]
            JsValue, JsHandle, JsError, ImageData, embind::Label, shop::Item, Shape;
        [Send + Sync + Clone + Debug + Eq]
            shop::Bucket, shop::InputStream, shop::OutputStream, shop::Pollable, shop::ErrorType, Borrow<shop::Counter>;
        [Debug + Eq] shop::Counter;
        [Clone + Eq + Hash] shop::Shape;
        [Send + Sync + Copy + Debug + Eq + Hash]
            Ptr<Void>, Visitor, Status, ErrorCode<i32>, Violation, codec::Color, shop::Colour, shop::Access, shop::Point;
        [Default] Ptr<Void>, Visitor, Status, Shape, JsValue, ImageData, codec::Color, embind::Label, shop::Access;
        [Debug] Closures<'static, 'static>;
        [StdError] JsError, Violation, ErrorCode<Status>;
        [Plain] Shape, Status, Ptr<Shape>, Visitor;
        [Address] Ptr<u8>, Visitor;
        [Guest] Instance, Context<'static>, tuned::Instance;
        [Scalar + Scalars] bool, u8, i8, u16, i16, u32, i32, u64, i64, f32, f64, Ptr<Void>, Visitor, Status, Length;
        [Scalars] (), (u8,), (u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8, u8);
        [FunctionPointer<Params = i32, Result = i32>] Visitor;
        [In<u32>] Ptr<u32>, &Allocation<u32>, &u32, &[u32], &[u32; 2], &Vec<u32>;
        [In<CStr>] Ptr<u8>, &Allocation<u8>, &CStr, &CString, &str, &String, &[u8], &[u8; 2], &Vec<u8>;
        [In<Void>] Ptr<Void>, &Allocation<u32>, &u32, &[u32], &Vec<u32>, &CStr, &str;
        [InOut<u32>] Ptr<u32>, &Allocation<u32>, &mut u32, &mut [u32], &mut [u32; 2], &mut Vec<u32>;
        [InOut<Void>] Ptr<Void>, &Allocation<u32>, &mut u32, &mut [u32], &mut Vec<u32>;
        [Into<JsValue>]
            bool, i32, u32, i64, u64, f32, f64, &str, String, Json, Vec<JsValue>, Vec<u8>, &[i8], Vec<u16>, &[i16],
            Vec<u32>, &[i32], Vec<u64>, &[i64], Vec<f32>, &[f64];
        [older::serde::Serialize] Json;
    }
    let _: unsafe fn(Range<usize>, fn() -> u8) -> u8 = Limits::with_stack_bounds;
    let _: Field<Shape, Ptr<Shape>> = Shape::NEXT;
}

#[test]
fn kinds_of_trap_and_violations_keep_their_numbers() {
    use TrapKind::{ClosureReentered, OutOfFuel, TornHeap, UnknownClosure};
    use Violation::*;
    let kinds = [TornHeap, UnknownClosure, ClosureReentered, OutOfFuel];
    assert_eq!(kinds.map(|it| it as usize), [19, 20, 21, 22]);
    let violations = [
        Unaligned,
        OutOfBounds,
        TooLarge,
        InvalidText,
        InvalidChar,
        InvalidDiscriminant,
        UnknownHandle,
        WrongHandleType,
        NotOwner,
        HandleLent,
        BorrowKept,
        TooManyHandles,
        CannotEnter,
        CannotLeave,
        Violation::Exception,
    ];
    assert_eq!(
        violations.map(|it| it as usize),
        std::array::from_fn(|number| number)
    );
}

/// Each variant and field, with its type.
#[allow(dead_code)]
fn patterns(value: JsValue, image: ImageData, colour: shop::Colour, void: Void) {
    fn is<T>(_: T) {}
    match value {
        JsValue::Undefined | JsValue::Null => {}
        JsValue::Bool(it) => is::<bool>(it),
        JsValue::Number(it) => is::<f64>(it),
        JsValue::BigInt(it) => is::<i128>(it),
        JsValue::String(it) => is::<String>(it),
        JsValue::Array(it) => is::<Vec<JsValue>>(it),
        JsValue::Object(it) => is::<Vec<(String, JsValue)>>(it),
        JsValue::Map(it) => is::<Vec<(JsValue, JsValue)>>(it),
        JsValue::Handle(it) => is::<JsHandle>(it),
        JsValue::Bytes(it) => is::<Vec<u8>>(it),
        JsValue::I8s(it) => is::<Vec<i8>>(it),
        JsValue::U16s(it) => is::<Vec<u16>>(it),
        JsValue::I16s(it) => is::<Vec<i16>>(it),
        JsValue::U32s(it) => is::<Vec<u32>>(it),
        JsValue::I32s(it) => is::<Vec<i32>>(it),
        JsValue::U64s(it) => is::<Vec<u64>>(it),
        JsValue::I64s(it) => is::<Vec<i64>>(it),
        JsValue::F32s(it) => is::<Vec<f32>>(it),
        JsValue::F64s(it) => is::<Vec<f64>>(it),
        _ => {}
    }
    // These may be taken apart whole.
    let ImageData {
        data,
        width,
        height,
    } = image;
    is::<(Vec<u8>, u32, u32)>((data, width, height));
    let (shop::Colour::Red | shop::Colour::SkyBlue) = colour;
    match void {}
}
