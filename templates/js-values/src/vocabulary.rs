//! The names that `library` has. The tool reads this file to tell which imports can be built in.

/// Each global, followed by its members.
pub const GLOBALS: &[&str] = &[
    "Object keys getOwnPropertyNames values entries fromEntries assign is hasOwn",
    "Reflect get set has deleteProperty ownKeys",
    "JSON parse stringify",
    "Error",
    "TypeError",
    "RangeError",
    "SyntaxError",
    "ReferenceError",
    "ImageData",
    "Array isArray of from",
    "ArrayBuffer isView",
    "DataView",
    "Uint8Array prototype",
    "Uint8ClampedArray prototype",
    "Int8Array prototype",
    "Uint16Array prototype",
    "Int16Array prototype",
    "Uint32Array prototype",
    "Int32Array prototype",
    "BigUint64Array prototype",
    "BigInt64Array prototype",
    "Float32Array prototype",
    "Float64Array prototype",
    "Map",
    "Set",
    "Number isSafeInteger isInteger isFinite isNaN",
    "BigInt asIntN asUintN",
    "String fromCodePoint",
    "Boolean",
    "Symbol for",
    "Date now",
    "performance now",
    "crypto getRandomValues",
    "Math random floor ceil trunc abs sqrt fround",
    "console log debug info warn error",
];

/// The methods that some value has.
pub const METHODS: &str = "add at call charCodeAt codePointAt delete entries fill get \
    getBigInt64 getBigUint64 getFloat32 getFloat64 getInt16 getInt32 getInt8 getTime \
    getTimezoneOffset getUint16 getUint32 getUint8 has hasOwnProperty includes indexOf keys next \
    pop push set setBigInt64 setBigUint64 setFloat32 setFloat64 setInt16 setInt32 setInt8 \
    setUint16 setUint32 setUint8 slice subarray toString values";
