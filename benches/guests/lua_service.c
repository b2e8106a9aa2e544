// An interpreter with a slow start: Lua, which compiles libraries until it holds 50 MB.
#include "driver.h"
#include "lauxlib.h"
#include "lualib.h"

static const char prelude[] =
    "local source = [[\n"
    "  local M = { name = 'library %d', calls = 0, words = {} }\n"
    "  for i = 1, 20 do M.words[M.name .. i] = { index = i } end\n"
    "  function M.scale(x) M.calls = M.calls + 1 return (x * %d + M.calls) %% 1000003 end\n"
    "  function M.find(i) return M.words[M.name .. i].index end\n"
    "  return M]]\n"
    "libraries = {}\n"
    "while collectgarbage('count') < 50e6 / 1024 do\n"
    "  local number = #libraries + 1\n"
    "  libraries[number] = load(source:format(number, number))()\n"
    "end\n";

// It changes ten libraries, so its answer shows whether it began from the same state.
static const char script[] =
    "local sum = ... % 1000\n"
    "for i = 1, 10 do\n"
    "  local library = libraries[i * 701]\n"
    "  sum = library.scale(sum) + library.find(i)\n"
    "end\n"
    "return sum\n";

static lua_State *lua;

void EXPORT(init)(void) {
    lua = luaL_newstate();
    luaL_requiref(lua, "_G", luaopen_base, 1);
    luaL_requiref(lua, "string", luaopen_string, 1);
    REQUIRE(luaL_loadstring(lua, prelude) == LUA_OK);
    lua_call(lua, 0, 0);
}

int32_t EXPORT(job)(int32_t seed) {
    REQUIRE(luaL_loadstring(lua, script) == LUA_OK);
    lua_pushinteger(lua, seed);
    lua_call(lua, 1, 1);
    int32_t answer = lua_tointeger(lua, -1);
    lua_pop(lua, 1);
    return answer;
}
