// Lua includes this header, which WASI lacks. See lua_config.h.
