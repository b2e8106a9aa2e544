// Glue is never run, so this has only what is read: the imports' names, and the number of `true`.
var toHandle = (value) => {
  switch (value) {
    case true: return 6;
  }
};
var wasmImports = {
  _embind_register_void, _embind_register_bool, _embind_register_integer, _embind_register_bigint,
  _embind_register_float, _embind_register_std_string, _embind_register_std_wstring, _embind_register_emval,
  _embind_register_optional, _embind_register_memory_view, _embind_register_enum, _embind_register_enum_value,
  _embind_register_constant, _embind_register_function, _embind_register_value_object,
  _embind_register_value_object_field, _embind_finalize_value_object, _embind_register_value_array,
  _embind_register_value_array_element, _embind_register_class, _embind_register_class_constructor,
  _embind_register_class_function, _embind_register_class_class_function, _embind_register_class_property,
  _embind_register_class_class_property, _embind_register_smart_ptr, __cxa_throw, _emval_decref, _emval_incref,
  _emval_run_destructors, _emval_new_array, _emval_new_object, _emval_new_cstring, _emval_get_global,
  _emval_get_property, _emval_set_property, _emval_strictly_equals, _emval_typeof, _emval_throw, _emval_iter_begin,
  _emval_iter_next, _emval_take_value, _emval_as, _emval_new, _emval_get_method_caller, _emval_call_method,
  _emval_create_invoker, _emval_invoke,
};
