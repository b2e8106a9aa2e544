use std::ffi::CString;

/// Runs a script and gives the text that it returns.
pub fn run(wasi: lua::Wasi, source: &str) -> jobs::Result<String> {
    let mut lua = lua::Instance::new(wasi)?;
    let state = lua.lua_l_newstate()?;
    lua.lua_l_openlibs(state)?;
    let ok = lua.lua_l_loadstring(state, &CString::new(source)?)? == 0
        && lua.lua_pcallk(state, 0, 1, 0, 0, 0)? == 0;
    let text = lua.lua_tolstring(state, -1, None)?.into_string()?;
    if ok { Ok(text) } else { Err(text.into()) }
}
