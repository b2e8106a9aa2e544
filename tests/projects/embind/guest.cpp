// A module that registers one of everything. To build its two forms:
//
//   flags='--target=wasm32 -std=c++20 -Os -nostdlib -ffreestanding -mbulk-memory -fno-exceptions -fno-threadsafe-statics'
//   flags="$flags -Wl,--no-entry,--export=__wasm_call_ctors,--strip-all"
//   clang++ $flags -Wl,--export-table guest.cpp -o guest.wasm && clang++ $flags -DOLD guest.cpp -o old.wasm

#include "abi.h"

struct Bytes;
struct Utf16;
struct Utf32;
struct Unregistered;
template <class T> struct Optional;
template <class T> struct View;

EXPORT("live_blocks") int count_live_blocks() { return live_blocks; }

static void primitives() {
    _embind_register_void(id<void>(), "void");
    _embind_register_bool(id<bool>(), "bool", 1, 0);
    _embind_register_integer(id<signed char>(), "signed char", 1, -128, 127);
    _embind_register_integer(id<int>(), "int", 4, 1 << 31, ~(1 << 31));
    _embind_register_integer(id<u32>(), "unsigned int", 4, 0, -1);
    _embind_register_bigint(id<i64>(), "int64_t", 8, 1ll << 63, ~(1ll << 63));
    _embind_register_bigint(id<unsigned long long>(), "uint64_t", 8, 0, -1);
    _embind_register_float(id<float>(), "float", 4);
    _embind_register_float(id<double>(), "double", 8);
    _embind_register_std_string(id<String>(), "std::string");
    _embind_register_std_string(id<Bytes>(), "std::basic_string<unsigned char>");
    _embind_register_std_wstring(id<Utf16>(), 2, "std::u16string");
    _embind_register_std_wstring(id<Utf32>(), 4, "std::u32string");
    _embind_register_emval(id<Any>());
    _embind_register_optional(id<Optional<int>>(), id<int>());
    _embind_register_memory_view(id<View<u8>>(), 1, "emscripten::memory_view<uint8_t>");
    _embind_register_memory_view(id<View<float>>(), 6, "emscripten::memory_view<float>");

    function<bool, bool>("isNot", [](int, bool it) { return !it; });
    function<signed char, u32>("lowByte", [](int, u32 it) { return it; });
    function<u32, int>("asUnsigned", [](int, int it) { return it; });
    function<unsigned long long, i64>("twice", [](int, i64 it) { return it * 2; });
    function<double, float, double>("add(first, second)", [](int, float a, double b) { return a + b; });
    function<int, int, int, int>("add", [](int, int a, int b, int c) { return a + b + c; });
    function<String, String>("echo", [](int, Text *it) { return text(it->units, it->length); });
    function<Bytes, Utf16>("unitsOf16", [](int, Text *it) { return text(it->units, it->length * 2); });
    function<Utf16, Bytes>("from16", [](int, Text *it) { return text(it->units, it->length / 2, 2); });
    function<Utf32, Utf32>("dropFirst", [](int, Text *it) { return text(it->units + 4, it->length - 1, 4); });
    function<Optional<int>, Optional<int>>("successor", [](int, Val it) {
        if (it == UNDEFINED) return UNDEFINED;
        u32 none = 0, number = (int)from_val<int>(it, &none);
        _emval_decref(it);
        return to_val<int>({number + 1});
    });
}

enum Color { RED, GREEN = 5, BLUE = -1 };
struct Point { double x, y; };
struct Label { Text *text; Point at; Color color; };
struct Pair { int count; float share; };

static void values() {
    _embind_register_enum(id<Color>(), "Color", 4, true);
    _embind_register_enum_value(id<Color>(), "RED", RED);
    _embind_register_enum_value(id<Color>(), "GREEN", GREEN);
    _embind_register_enum_value(id<Color>(), "BLUE", BLUE);
    _embind_register_enum_value(id<Color>(), "CRIMSON", RED);

    // It names `Point` before that is registered.
    auto destroy = [](Label *it) { free(it->text), free(it); };
    _embind_register_value_object(id<Label>(), "Label", "", (Id)+[] { return copy(Label{}); }, "", (Id)+destroy);
    field<Label, String>("text", [](int, Label *it) { return text(it->text->units, it->text->length); },
                         [](int, Label *it, Text *to) { it->text = text(to->units, to->length); });
    field<Label, Point>("at", [](int, Label *it) { return copy(it->at); }, [](int, Label *it, Point *to) { it->at = *to; });
    field<Label, Color>("inkColor", [](int, Label *it) { return it->color; }, [](int, Label *it, Color to) { it->color = to; });
    _embind_finalize_value_object(id<Label>());

    _embind_register_value_object(id<Point>(), "Point", "", (Id)+[] { return copy(Point{}); }, "", (Id)free);
    field<Point, double>("x", [](int, Point *it) { return it->x; }, [](int, Point *it, double to) { it->x = to; });
    field<Point, double>("y", [](int, Point *it) { return it->y; }, [](int, Point *it, double to) { it->y = to; });

    _embind_register_value_array(id<Pair>(), "Pair", "", (Id)+[] { return copy(Pair{}); }, "", (Id)free);
    _embind_register_value_array_element(id<Pair>(), id<int>(), "", (Id)+[](int, Pair *it) { return it->count; }, 0,
                                         id<int>(), "", (Id)+[](int, Pair *it, int to) { it->count = to; }, 0);
    _embind_register_value_array_element(id<Pair>(), id<float>(), "", (Id)+[](int, Pair *it) { return it->share; }, 0,
                                         id<float>(), "", (Id)+[](int, Pair *it, float to) { it->share = to; }, 0);

    function<Label, Label, Pair>("moved", [](int, Label *it, Pair *by) {
        Point at = {it->at.x + by->count, it->at.y + by->share};
        return copy(Label{text(it->text->units, it->text->length), at, it->color == GREEN ? BLUE : RED});
    });
    function<Pair, int>("halves", [](int, int count) { return copy(Pair{count, count / 2.0f}); });
    function<Color, int>("colorOf", [](int, int it) { return it; });

    _embind_register_constant("LIMIT", id<u32>(), 4e9);
    _embind_register_constant("VERSION", id<String>(), (u32)text("1.2", 3));
    _embind_register_constant("ORIGIN", id<Point>(), (u32)copy(Point{1, 2}));
}

// A circle's `Shape` is not at its start, so every cast moves the address.
struct Shape { bool is_circle; int number; };
struct Circle { double radius; Shape shape; };
template <class T> struct Shared { T *object; int *count; };
struct Floats { float *begin, *end; };
struct Points { Point items[4]; u32 size; };

static int next_number = 1;
static Circle unit_circle = {1, {true, 0}};
static Shared<Shape> kept;

static Circle *circle_of(Shape *it) { return (Circle *)((u8 *)it - __builtin_offsetof(Circle, shape)); }
static Circle *new_circle(double radius) { return copy(Circle{radius, {true, next_number++}}); }
static void destroy(Shape *it) { free(it->is_circle ? (void *)circle_of(it) : it); }
static void destroy(Circle *it) { free(it); }

template <class T> void release(Shared<T> it) {
    if (it.count && --*it.count == 0) destroy(it.object), free(it.count);
}

template <class T> void shared_pointer() {
    const int BY_EMVAL = 2;
    _embind_register_smart_ptr(id<Shared<T>>(), id<T>(), "", BY_EMVAL, "", (Id)+[](Shared<T> *it) { return it->object; }, "",
                               (Id)+[] { return copy(Shared<T>{}); }, "", 0, "", (Id)+[](Shared<T> *it) { release(*it), free(it); });
}

static void classes() {
    declare_class<Shape>("Shape", [](Shape *it) { return it->is_circle ? id<Circle>() : id<Shape>(); }, [](Shape *it) { destroy(it); });
    constructor<Shape, Shape *>([](int) { return copy(Shape{false, next_number++}); });
    method<Shape, int>("number", [](int, Shape *it) { return it->number; });
    _embind_register_class_class_property(id<Shape>(), "nextNumber", id<int>(), &next_number, "",
                                          (Id)+[](int *it) { return *it; }, "", (Id)+[](int *it, int to) { *it = to; });

    declare_class<Circle>("Circle", [](Circle *) { return id<Circle>(); }, [](Circle *it) { destroy(it); }, id<Shape>(),
                          (Id)+[](Circle *it) { return &it->shape; }, (Id)circle_of);
    constructor<Circle, Circle *>([](int) { return new_circle(1); });
    constructor<Circle, Circle *, double>([](int, double radius) { return new_circle(radius); });
    _embind_register_class_property(id<Circle>(), "radius", id<double>(), "", (Id)+[](int, Circle *it) { return it->radius; }, 0,
                                    id<double>(), "", (Id)+[](int, Circle *it, double to) { it->radius = to; }, 0);
    method<Circle, Circle, double>("scaled", [](int, Circle *it, double by) { return new_circle(it->radius * by); });
    method<Circle, Circle>("itself", [](int, Circle *it) { return it; });
    _embind_register_class_class_function(id<Circle>(), "unit", 1, List<Circle>().ids, "", (Id)+[](int) { return &unit_circle; }, 0, 0);

    function<Shape *, double>("rawCircle", [](int, double radius) { return radius > 0 ? &new_circle(radius)->shape : nullptr; });
    function<int, Shape *>("numberOf", [](int, Shape *it) { return it ? it->number : -1; });

    shared_pointer<Shape>();
    shared_pointer<Circle>();
    function<Shared<Circle>, double>("sharedCircle", [](int, double radius) { return copy(Shared<Circle>{new_circle(radius), copy(1)}); });
    function<Shared<Shape>, Shared<Shape>>("exchange", [](int, Shared<Shape> *it) {
        Shared<Shape> *old = copy(kept);
        if ((kept = *it).count) ++*kept.count;
        return old;
    });
}

static void vectors() {
    declare_class<Floats>("Floats", [](Floats *) { return id<Floats>(); }, [](Floats *it) { free(it->begin), free(it); });
    constructor<Floats, Floats *>([](int) {
        float *room = (float *)malloc(64);
        return copy(Floats{room, room});
    });
    method<Floats, void, float>("push_back", [](int, Floats *it, float item) { *it->end++ = item; });
    method<Floats, void, u32, float>("resize", [](int, Floats *it, u32 size, float) { it->end = it->begin + size; });
    method<Floats, u32>("size", [](int, Floats *it) { return it->end - it->begin; });
    method<Floats, Any, u32>("get", [](int, Floats *it, u32 at) {
        return it->begin + at < it->end ? to_val<float>({__builtin_bit_cast(u32, it->begin[at])}) : UNDEFINED;
    });
    method<Floats, bool, u32, float>("set", [](int, Floats *it, u32 at, float item) { return it->begin[at] = item, true; });
    method<Floats, Any>("view", [](int, Floats *it) { return to_val<View<float>>({u32(it->end - it->begin), (u32)it->begin}); });

    _embind_register_optional(id<Optional<Point>>(), id<Point>());
    declare_class<Points>("Points", [](Points *) { return id<Points>(); }, [](Points *it) { free(it); });
    constructor<Points, Points *>([](int) { return copy(Points{}); });
    method<Points, void, Point>("push_back", [](int, Points *it, Point *item) { it->items[it->size++] = *item; });
    method<Points, void, u32, Point>("resize", [](int, Points *it, u32 size, Point *) { it->size = size; });
    method<Points, u32>("size", [](int, Points *it) { return it->size; });
    method<Points, Optional<Point>, u32>("get", [](int, Points *it, u32 at) {
        return at < it->size ? to_val<Point>({(u32)copy(it->items[at])}) : UNDEFINED;
    });
    method<Points, bool, u32, Point>("set", [](int, Points *it, u32 at, Point *item) { return it->items[at] = *item, true; });
}

static Val property(Val object, const char *name) {
    Val key = _emval_new_cstring(name), value = _emval_get_property(object, key);
    return _emval_decref(key), value;
}

static void put(Val object, const char *name, Val value) {
    Val key = _emval_new_cstring(name);
    _emval_set_property(object, key, value);
    _emval_decref(key), _emval_decref(value);
}

static Val construct_global(const char *name, Val (*how)(Val, Packed), Packed argument) {
    Val type = _emval_get_global(name), made = how(type, argument);
    return _emval_decref(type), made;
}

static void vals() {
    function<Any, String>("copyOf", [](int, Text *it) {
        return construct_global("Uint8Array", construct<View<u8>>, {it->length, (u32)it->units});
    });
    // From `{ name, items }` to `{ name, types, trues, circle }`.
    function<Any, Any>("survey", [](int, Val input) {
        Val output = _emval_new_object(), name = property(input, "name"), items = property(input, "items");
        u32 destructors = 0;
        Text *own = (Text *)(u32)from_val<String>(name, &destructors);
        put(output, "name", to_val<String>({(u32)text(own->units, own->length)}));
        _emval_run_destructors(destructors);
        Val types = _emval_new_array(), iterator = _emval_iter_begin(items);
        int count = 0;
        while (Val item = _emval_iter_next(iterator)) {
            call_method<Any>(types, "push", {_emval_typeof(item)});
            count += _emval_strictly_equals(item, TRUE);
            _emval_decref(item);
        }
        put(output, "types", types);
        put(output, "trues", to_val<int>({(u32)count}));
        put(output, "circle", to_val<Circle>({(u32)new_circle(count)}));
        _emval_decref(iterator), _emval_decref(items), _emval_decref(name), _emval_decref(input);
        return output;
    });
    function<void, String>("fail", [](int, Text *message) {
        _emval_throw(construct_global("RangeError", construct<String>, {(u32)text(message->units, message->length)}));
    });
    function<Any, u32>("forged", [](int, u32 number) { return number; });
}

// A class derived from `std::exception`, as the C++ ABI lays it out.
static void exceptions() {
    static Id kind[] = {0, "N10__cxxabiv120__si_class_type_infoE"}, kind_table[] = {kind, 0};
    static Id base[] = {0, "St9exception"}, derived[] = {&kind_table[1], "6Refuse", base};
    static Id table[] = {0, 0, (Id)+[](void *) { return "it refuses"; }};
    function<void, String>("refuse", [](int, Text *) {
        Id *object = (Id *)((u8 *)malloc(28) + 24);
        *object = table;
        __cxa_throw(object, derived, 0);
    });
}

EXPORT("__cxa_free_exception") void free_exception(u8 *object) { free(object - 24); }

__attribute__((constructor)) static void start() {
    primitives(), values(), classes(), vectors(), vals(), exceptions();
    function<void, Unregistered>("unbound", [](int, int) {});
    function<void>("later", [](int) {}, true);
    function<int>("odd\"); panic!{\"*/\n`", [](int) { return 7; });
    function<int>("reset", [](int) { return 8; });
}
