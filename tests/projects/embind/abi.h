// What a guest needs to speak Embind's protocol without Emscripten: its imports, a heap that counts
// its blocks, and ways to register. With OLD, `val` has the imports that it had in 3.1.40, and pointers
// are called through exports, as with Asyncify.

using u8 = unsigned char;
using u32 = unsigned;
using i64 = long long;
using Id = const void *;
using Val = u32;

#define IMPORT(result, name, ...) \
    extern "C" __attribute__((import_name(#name))) result name(__VA_ARGS__)
#define EXPORT(name) extern "C" __attribute__((export_name(name), noinline))

IMPORT(void, _embind_register_void, Id, Id);
IMPORT(void, _embind_register_bool, Id, Id, int, int);
IMPORT(void, _embind_register_integer, Id, Id, int, int, int);
IMPORT(void, _embind_register_bigint, Id, Id, int, i64, i64);
IMPORT(void, _embind_register_float, Id, Id, int);
IMPORT(void, _embind_register_std_string, Id, Id);
IMPORT(void, _embind_register_std_wstring, Id, int, Id);
IMPORT(void, _embind_register_emval, Id);
IMPORT(void, _embind_register_optional, Id, Id);
IMPORT(void, _embind_register_memory_view, Id, int, Id);
IMPORT(void, _embind_register_enum, Id, Id, int, int);
IMPORT(void, _embind_register_enum_value, Id, Id, int);
IMPORT(void, _embind_register_constant, Id, Id, double);
IMPORT(void, _embind_register_function, Id, int, Id, Id, Id, Id, int);
IMPORT(void, _embind_register_value_object, Id, Id, Id, Id, Id, Id);
IMPORT(void, _embind_register_value_object_field, Id, Id, Id, Id, Id, int, Id, Id, Id, int);
IMPORT(void, _embind_finalize_value_object, Id);
IMPORT(void, _embind_register_value_array, Id, Id, Id, Id, Id, Id);
IMPORT(void, _embind_register_value_array_element, Id, Id, Id, Id, int, Id, Id, Id, int);
IMPORT(void, _embind_register_class, Id, Id, Id, Id, Id, Id, Id, Id, Id, Id, Id, Id, Id);
IMPORT(void, _embind_register_class_constructor, Id, int, Id, Id, Id, Id);
IMPORT(void, _embind_register_class_function, Id, Id, int, Id, Id, Id, Id, int, int);
IMPORT(void, _embind_register_class_class_function, Id, Id, int, Id, Id, Id, Id, int);
IMPORT(void, _embind_register_class_property, Id, Id, Id, Id, Id, int, Id, Id, Id, int);
IMPORT(void, _embind_register_class_class_property, Id, Id, Id, Id, Id, Id, Id, Id);
IMPORT(void, _embind_register_smart_ptr, Id, Id, Id, int, Id, Id, Id, Id, Id, Id, Id, Id);
IMPORT(void, __cxa_throw, void *, Id, Id);
IMPORT(void, _emval_decref, Val);
IMPORT(void, _emval_incref, Val);
IMPORT(void, _emval_run_destructors, u32);
IMPORT(Val, _emval_new_array);
IMPORT(Val, _emval_new_object);
IMPORT(Val, _emval_new_cstring, const char *);
IMPORT(Val, _emval_get_global, const char *);
IMPORT(Val, _emval_get_property, Val, Val);
IMPORT(void, _emval_set_property, Val, Val, Val);
IMPORT(int, _emval_strictly_equals, Val, Val);
IMPORT(Val, _emval_typeof, Val);
IMPORT(int, _emval_throw, Val);
IMPORT(Val, _emval_iter_begin, Val);
IMPORT(Val, _emval_iter_next, Val);
#ifdef OLD
IMPORT(Val, _emval_take_value, Id, Id);
IMPORT(double, _emval_as, Val, Id, u32 *);
IMPORT(Val, _emval_new, Val, int, Id, Id);
IMPORT(u32, _emval_get_method_caller, int, Id);
IMPORT(double, _emval_call_method, u32, Val, const char *, u32 *, Id);
const Val UNDEFINED = 1, TRUE = 3;

EXPORT("dynCall_vi") void call_vi(void (*to)(int), int a) { to(a); }
EXPORT("dynCall_ii") int call_ii(int (*to)(int), int a) { return to(a); }
EXPORT("dynCall_iii") int call_iii(int (*to)(int, int), int a, int b) { return to(a, b); }
EXPORT("dynCall_dii") double call_dii(double (*to)(int, int), int a, int b) { return to(a, b); }
#else
IMPORT(u32, _emval_create_invoker, int, Id, int);
IMPORT(double, _emval_invoke, u32, Val, const char *, u32 *, Id);
const Val UNDEFINED = 2, TRUE = 6;
#endif

// Blocks come in powers of two, each after a word that holds its class. A freed one is spoilt.
extern "C" u8 __heap_base;
static u8 *top = &__heap_base;
static void *free_lists[32];
static int live_blocks;

EXPORT("malloc") void *malloc(unsigned long size) {
    u32 bits = size < 8 ? 3 : 32 - __builtin_clz(size - 1);
    void *block = free_lists[bits];
    if (block) {
        free_lists[bits] = *(void **)block;
    } else {
        block = top + 8;
        top += 8 + (1 << bits);
        while ((u32)top > __builtin_wasm_memory_size(0) << 16) __builtin_wasm_memory_grow(0, 1);
    }
    ((u32 *)block)[-1] = bits;
    live_blocks++;
    return block;
}

EXPORT("free") void free(void *block) {
    if (!block) return;
    u32 bits = ((u32 *)block)[-1];
    if (!bits) __builtin_trap();
    ((u32 *)block)[-1] = 0;
    __builtin_memset(block, 0xdd, 1 << bits);
    *(void **)block = free_lists[bits];
    free_lists[bits] = block;
    live_blocks--;
}

template <class T> T *copy(const T &value) { return &(*(T *)malloc(sizeof(T)) = value); }

struct Text {
    u32 length;
    char units[];
};

static Text *text(const char *start, u32 length, u32 unit = 1) {
    Text *made = (Text *)malloc(4 + length * unit);
    made->length = length;
    __builtin_memcpy(made->units, start, length * unit);
    return made;
}

template <class T> Id id() {
    static char unique;
    return &unique;
}

template <class... T> struct List {
    Id ids[sizeof...(T)] = {id<T>()...};
};

// Each takes the types of the result and of the parameters, and an invoker.
template <class... T> void function(const char *name, auto invoker, int is_async = 0) {
    _embind_register_function(name, sizeof...(T), List<T...>().ids, "", (Id)+invoker, 0, is_async);
}

template <class C, class... T> void constructor(auto invoker) {
    _embind_register_class_constructor(id<C>(), sizeof...(T), List<T...>().ids, "", (Id)+invoker, 0);
}

template <class C, class R, class... T> void method(const char *name, auto invoker) {
    List<R, C *, T...> types;
    _embind_register_class_function(id<C>(), name, 2 + sizeof...(T), types.ids, "", (Id)+invoker, 0, 0, 0);
}

template <class C, class T> void field(const char *name, auto get, auto set) {
    _embind_register_value_object_field(id<C>(), name, id<T>(), "", (Id)+get, 0, id<T>(), "", (Id)+set, 0);
}

template <class C> void declare_class(const char *name, auto actual, auto destroy, Id base = 0, Id up = 0, Id down = 0) {
    _embind_register_class(id<C>(), id<C *>(), id<const C *>(), base, "", (Id)+actual, "", up, "", down, name, "", (Id)+destroy);
}

// The types that stand for `val`, `std::string` and the rest.
struct Any;
struct String;

// An argument of a call through `val`.
union Packed {
    u32 words[2];
    double number;
};

#ifdef OLD
template <class T> Val to_val(Packed value) { return _emval_take_value(id<T>(), &value); }

template <class T> double from_val(Val value, u32 *destructors) { return _emval_as(value, id<T>(), destructors); }

template <class T> Val construct(Val type, Packed argument) { return _emval_new(type, 1, List<T>().ids, &argument); }

template <class T> void call_method(Val object, const char *name, Packed argument) {
    static u32 caller = _emval_get_method_caller(2, List<void, T>().ids);
    u32 destructors;
    _emval_call_method(caller, object, name, &destructors, &argument);
    _emval_run_destructors(destructors);
}
#else
template <int KIND, class R, class T> double invoke(Val target, const char *name, Packed argument, u32 *destructors) {
    static u32 invoker = _emval_create_invoker(2, List<R, T>().ids, KIND);
    return _emval_invoke(invoker, target, name, destructors, &argument);
}

template <class T> Val to_val(Packed value) {
    u32 none = 0;
    return invoke<3, Any, T>(0, 0, value, &none);
}

template <class T> double from_val(Val value, u32 *destructors) {
    _emval_incref(value);
    return invoke<3, T, Any>(0, 0, {value}, destructors);
}

template <class T> Val construct(Val type, Packed argument) {
    u32 none = 0;
    return invoke<2, Any, T>(type, 0, argument, &none);
}

template <class T> void call_method(Val object, const char *name, Packed argument) {
    u32 none = 0;
    invoke<1, void, T>(object, name, argument, &none);
}
#endif
