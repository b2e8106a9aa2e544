// The Lua interpreter on a script of calls, tables, strings, closures and arithmetic.
#include "driver.h"
#include "lauxlib.h"
#include "lualib.h"

static const char script[] = {
#embed "script.lua"
};

static lua_State *lua;
static uint32_t input_seed;
static uint64_t result;

void prepare(uint32_t seed) {
    input_seed = seed;
    lua = luaL_newstate();
    luaL_requiref(lua, "_G", luaopen_base, 1);
    luaL_requiref(lua, "string", luaopen_string, 1);
    luaL_requiref(lua, "table", luaopen_table, 1);
    REQUIRE(luaL_loadbuffer(lua, script, sizeof script, "script") == LUA_OK);
}

void run(void) {
    lua_pushvalue(lua, -1);
    lua_pushinteger(lua, input_seed);
    lua_call(lua, 1, 1);
    result = lua_tointeger(lua, -1);
    lua_pop(lua, 1);
    lua_gc(lua, LUA_GCCOLLECT);
}

uint64_t checksum(void) { return result; }
