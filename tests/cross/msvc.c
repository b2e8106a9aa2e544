/* Rust's code for MSVC names these two, and uses neither. */
int _fltused;
void *type_info_methods[1] __asm__("\"??_7type_info@@6B@\"");
