// In the manner of wasm-bindgen 0.2.80 for Node. Glue is never run, so most helpers are left out.
let wasm;
const heap = new Array(32).fill(undefined);
const u32CvtShim = new Uint32Array(2);
const int64CvtShim = new BigInt64Array(u32CvtShim.buffer);

function handleError(f, args) {
    try { return f.apply(this, args); } catch (e) { wasm.__wbindgen_exn_store(addHeapObject(e)); }
}

module.exports.live = function() { return wasm.live() >>> 0; };
module.exports.now = function() { return wasm.now(); };

module.exports.echo = function(text) {
    try {
        const retptr = wasm.__wbindgen_add_to_stack_pointer(-16);
        var ptr0 = passStringToWasm0(text, wasm.__wbindgen_malloc);
        var len0 = WASM_VECTOR_LEN;
        wasm.echo(retptr, ptr0, len0);
        var r0 = getInt32Memory0()[retptr / 4 + 0];
        var r1 = getInt32Memory0()[retptr / 4 + 1];
        return getStringFromWasm0(r0, r1);
    } finally {
        wasm.__wbindgen_add_to_stack_pointer(16);
        wasm.__wbindgen_free(r0, r1);
    }
};

module.exports.parse = function(text) {
    try {
        const retptr = wasm.__wbindgen_add_to_stack_pointer(-16);
        wasm.parse(retptr, passStringToWasm0(text, wasm.__wbindgen_malloc), WASM_VECTOR_LEN);
        if (getInt32Memory0()[retptr / 4 + 2]) throw takeObject(getInt32Memory0()[retptr / 4 + 1]);
        return takeObject(getInt32Memory0()[retptr / 4 + 0]);
    } finally {
        wasm.__wbindgen_add_to_stack_pointer(16);
    }
};

module.exports.nameOf = function(value) {
    try {
        const retptr = wasm.__wbindgen_add_to_stack_pointer(-16);
        wasm.name_of(retptr, addBorrowedObject(value));
        var r0 = getInt32Memory0()[retptr / 4 + 0];
        var r1 = getInt32Memory0()[retptr / 4 + 1];
        let v0;
        if (r0 !== 0) {
            v0 = getStringFromWasm0(r0, r1).slice();
            wasm.__wbindgen_free(r0, r1 * 1);
        }
        return v0;
    } finally {
        wasm.__wbindgen_add_to_stack_pointer(16);
        heap[stack_pointer++] = undefined;
    }
};

module.exports.find = function(query) { return takeObject(wasm.find(addHeapObject(query))); };

module.exports.swap = function(wide) {
    try {
        const retptr = wasm.__wbindgen_add_to_stack_pointer(-16);
        int64CvtShim[0] = wide;
        wasm.swap(retptr, u32CvtShim[0], u32CvtShim[1]);
        u32CvtShim[0] = getInt32Memory0()[retptr / 4 + 0];
        u32CvtShim[1] = getInt32Memory0()[retptr / 4 + 1];
        return int64CvtShim[0];
    } finally {
        wasm.__wbindgen_add_to_stack_pointer(16);
    }
};

/** @param {Int32Array} items */
module.exports.negate_first = function(items) {
    try {
        var ptr0 = passArray32ToWasm0(items, wasm.__wbindgen_malloc);
        var len0 = WASM_VECTOR_LEN;
        wasm.negate_first(ptr0, len0);
    } finally {
        items.set(getInt32Memory0().subarray(ptr0 / 4, ptr0 / 4 + len0));
        wasm.__wbindgen_free(ptr0, len0 * 4);
    }
};

/** @param {boolean} panics */
module.exports.fail = function(panics) {
    try {
        wasm.fail(wasm.__wbindgen_add_to_stack_pointer(-16), panics);
    } finally {
        wasm.__wbindgen_add_to_stack_pointer(16);
    }
};

// Someone has edited this one.
module.exports.odd = function(number) { return wasm.odd(number * 2 + 1); };

module.exports.tower = function(depth, keep) { return takeObject(wasm.tower(depth, keep)); };
module.exports.cycle = function() { return takeObject(wasm.cycle()); };
module.exports.churn = function(count) { wasm.churn(count); };
function forged() { return takeObject(wasm.forged()); }

var Counter = class _Counter {
    __destroy_into_raw() {}
    free() { wasm.__wbg_counter_free(this.__destroy_into_raw()); }
    constructor(start) { return _Counter.__wrap(wasm.counter_new(start)); }
    static get count() { return wasm.live(); }
    get count() { return wasm.__wbg_get_counter_count(this.ptr); }
    set count(arg0) { wasm.__wbg_set_counter_count(this.ptr, arg0); }
    absorb(note, other) {
        const ptr0 = passStringToWasm0(note, wasm.__wbindgen_malloc);
        const len0 = WASM_VECTOR_LEN;
        _assertClass(other, Counter);
        wasm.counter_absorb(this.ptr, other.__destroy_into_raw(), ptr0, len0);
    }
}

module.exports.__wbindgen_object_drop_ref = function(arg0) { takeObject(arg0); };
module.exports.__wbindgen_throw = function(arg0, arg1) { throw new Error(getStringFromWasm0(arg0, arg1)); };
module.exports.__wbg_a_01 = function() { return handleError(function (arg0, arg1) {
    return addHeapObject(JSON.parse(getStringFromWasm0(arg0, arg1)));
}, arguments) };
module.exports.__wbg_a_02 = function(arg0, arg1) {
    const ret = getObject(arg1).name;
    var ptr0 = isLikeNone(ret) ? 0 : passStringToWasm0(ret, wasm.__wbindgen_malloc);
    getInt32Memory0()[arg0 / 4 + 1] = WASM_VECTOR_LEN;
    getInt32Memory0()[arg0 / 4 + 0] = ptr0;
};
module.exports.__wbg_a_03 = function(arg0, arg1) { console.error(getStringFromWasm0(arg0, arg1)); };
module.exports.__wbg_find_04 = function(arg0) { return addHeapObject(document.querySelector(takeObject(arg0))); };
module.exports.__wbg_a_05 = function(arg0, arg1) { return addHeapObject([getObject(arg0), getObject(arg1)]); };
module.exports.__wbg_a_06 = function(arg0, arg1) { getObject(arg0).push(getObject(arg1)); };
module.exports.__wbg_now_07 = typeof Date.now == 'function' ? Date.now : notDefined('Date.now');
