// In the manner of a recent wasm-bindgen for bundlers. Glue is never run, so most helpers are left out.
let wasm;

function addToExternrefTable0(obj) { wasm.__externref_table_alloc(); }
function takeFromExternrefTable0(idx) { wasm.__externref_table_dealloc(idx); }
function getArrayJsValueFromWasm0(ptr, len) { wasm.__externref_drop_slice(ptr, len); }

export const Color = Object.freeze({ Red: 1, "1": "Red", "dark */ green": -3, "-3": "dark */ green" });
const __wbindgen_enum_Speed = ["fast", "very-slow"];

export function live() { return wasm.live() >>> 0; }
export function color(it) { const ret = wasm.same(isLikeNone(it) ? 2 : it); return ret === 2 ? undefined : ret; }
export function colorAt(number) { return wasm.same(number); }
export function speed(it) { return __wbindgen_enum_Speed[wasm.same((__wbindgen_enum_Speed.indexOf(it) + 1 || 3) - 1)]; }
export function flag(it) {
    const ret = wasm.same(isLikeNone(it) ? 0xFFFFFF : it ? 1 : 0);
    return ret === 0xFFFFFF ? undefined : ret !== 0;
}
export function letter(it) {
    const char0 = it.codePointAt(0);
    _assertChar(char0);
    return String.fromCodePoint(wasm.same(char0));
}
export function count(it) {
    const ret = wasm.same_f64(isLikeNone(it) ? Number.MAX_SAFE_INTEGER : (it) >>> 0);
    return ret === Number.MAX_SAFE_INTEGER ? undefined : ret;
}
export function wide(it) {
    const ret = wasm.same_wide(it, it >> BigInt(64));
    return (BigInt.asUintN(64, ret[0]) | (ret[1] << BigInt(64)));
}
export function long(it) {
    const ret = wasm.same_option(!isLikeNone(it), isLikeNone(it) ? BigInt(0) : it);
    return ret[0] === 0 ? undefined : ret[1];
}
export function floats(items) {
    var ptr0 = isLikeNone(items) ? 0 : passArrayF64ToWasm0(items, wasm.__wbindgen_export);
    var len0 = WASM_VECTOR_LEN;
    const ret = wasm.same_pair(ptr0, len0);
    let v1;
    if (ret[0] !== 0) {
        v1 = getArrayF64FromWasm0(ret[0], ret[1]).slice();
        wasm.__wbindgen_export2(ret[0], ret[1] * 8);
    }
    return v1;
}
export function words(items) {
    const ret = wasm.same_pair(passArrayJsValueToWasm0(items, wasm.__wbindgen_export), WASM_VECTOR_LEN);
    var v1 = getArrayJsValueFromWasm0(ret[0], ret[1]).slice();
    wasm.__wbindgen_export2(ret[0], ret[1] * 4, 4);
    return v1;
}
export function rewrap(items) {
    const ret = wasm.rewrap(passArrayJsValueToWasm0(items, wasm.__wbindgen_export), WASM_VECTOR_LEN);
    var v1 = getArrayJsValueFromWasm0(ret[0], ret[1]).slice();
    wasm.__wbindgen_export2(ret[0], ret[1] * 4, 4);
    return v1;
}
export function label(value) { return wasm.label(value); }
export function remember(value) { wasm.remember(value); }
export function recall() { return wasm.recall(); }
export function later() { return wasm.later(); }
export function raise(value) {
    const ret = wasm.raise(value);
    if (ret[1]) { throw takeFromExternrefTable0(ret[0]); }
}
export function randomize(bytes) {
    wasm.randomize(passArray8ToWasm0(bytes, wasm.__wbindgen_export), WASM_VECTOR_LEN, bytes);
}
function hostile() { wasm.hostile(); }
export { hostile as "fn() {} */\n`" };

export class Instance {
    __destroy_into_raw() {}
    free() { wasm.__wbg_item_free(this.__destroy_into_raw(), 0); }
    constructor(instance) {
        this.__wbg_ptr = wasm.item_new(instance) >>> 0;
        InstanceFinalization.register(this, this.__wbg_ptr, this);
        return this;
    }
    intoWeight() { return wasm.item_into_weight(this.__destroy_into_raw()); }
}

const imports = {
    __wbindgen_init_externref_table: function() {
        const table = wasm.__wbindgen_externrefs;
        const offset = table.grow(4);
        table.set(0, undefined);
        table.set(offset + 2, true);
    },
    __wbg_item_new: (arg0) => Instance.__wrap(arg0),
    __wbg_item_unwrap: (arg0) => Instance.__unwrap(arg0),
    __wbg_b_01: function(arg0, arg1, arg2) {
        new Uint8Array(arg2.buffer, arg2.byteOffset, arg2.byteLength).set(getArrayU8FromWasm0(arg0, arg1));
    },
    __wbg_b_02: function(arg0) {
        let result;
        try { result = arg0 instanceof Window; } catch (_) { result = false; }
        return { value: arg0, label: debugString(arg0), window: result, map: new Map([[1, 2n]]), none: undefined };
    },
    __wbg_b_03: function(arg0, arg1) { globalThis.crypto.getRandomValues(getArrayU8FromWasm0(arg0, arg1)); },
    "__wbg_\"*/\n": function() { throw "\"); panic!(\"{}\n"; },
};
