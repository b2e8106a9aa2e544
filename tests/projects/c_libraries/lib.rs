//! Published C libraries, with nothing but their declarations and safe Rust.

#![cfg(test)]

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

#[test]
fn zlib_streams() -> Outcome {
    use zlib::*;

    /// Feeds `input` in small pieces, and takes the output in smaller ones.
    fn pump(
        zlib: &mut Instance,
        stream: Ptr<ZStream>,
        input: &[u8],
        step: impl Fn(&mut Instance, bool) -> Outcome<i32>,
    ) -> Outcome<Vec<u8>> {
        let (room, mut output) = (Allocation::<u8>::zeroed(zlib, 100)?, Vec::new());
        let mut pieces = input.chunks(1000).peekable();
        while let Some(piece) = pieces.next() {
            let placed = Allocation::from_slice(zlib, piece)?;
            stream.update(zlib, |it| {
                (it.next_in, it.avail_in) = (placed.ptr(), piece.len() as u32)
            })?;
            let is_last = pieces.peek().is_none();
            loop {
                stream.update(zlib, |it| (it.next_out, it.avail_out) = (room.ptr(), 100))?;
                let (status, now) = (step(zlib, is_last)?, stream.read(zlib)?);
                output.extend(room.ptr().read_vec(zlib, 100 - now.avail_out)?);
                if status == Z_STREAM_END || !is_last && now.avail_in == 0 {
                    break;
                }
            }
        }
        Ok(output)
    }

    let zlib = &mut Instance::new()?;
    let text = String::from_iter((0..9999).map(|it| format!("{it} bottles, ")));
    let (state, size) = (Allocation::zeroed(zlib, 1)?, size_of::<ZStream>() as i32);
    let stream = state.ptr();
    assert_eq!(zlib.deflate_init(stream, 9, ZLIB_VERSION, size)?, Z_OK);
    let packed = pump(zlib, stream, text.as_bytes(), |zlib, is_last| {
        Ok(zlib.deflate(stream, if is_last { Z_FINISH } else { Z_NO_FLUSH })??)
    })?;
    zlib.deflate_end(stream)?;
    assert!(packed.len() < text.len() / 4);

    let inflate = |zlib: &mut Instance, _| Ok(zlib.inflate(stream, Z_NO_FLUSH)??);
    assert_eq!(zlib.inflate_init(stream, ZLIB_VERSION, size)?, Z_OK);
    assert_eq!(pump(zlib, stream, &packed, inflate)?, text.as_bytes());
    zlib.inflate_reset(stream)?;
    let error = pump(zlib, stream, b"not zlib", inflate).unwrap_err();
    assert_eq!(error.downcast_ref(), Some(&ErrorCode(Z_DATA_ERROR)));
    let message = stream.field(ZStream::MSG).read(zlib)?.read_string(zlib)?;
    assert_eq!(message, "incorrect header check");
    Ok(())
}

#[test]
fn lua_calls_rust_and_recovers_from_errors() -> Outcome {
    use lua::*;

    let mut lua = Instance::new(Wasi::builder().build()?)?;
    let (state, mut calls) = (lua.lua_l_newstate()?, 0);
    lua.luaopen_base(state)?;
    Closures::scope(&mut lua, |lua, closures| -> Outcome {
        let halve = closures.add(|lua, state: Ptr<LuaState>| {
            calls += 1;
            match lua.lua_l_checkinteger(state, 1)? {
                even if even % 2 == 0 => lua.lua_pushinteger(state, even / 2).map(|()| 1),
                _ => lua.lua_pushstring(state, "odd").and(lua.lua_error(state)),
            }
        });
        lua.lua_pushcclosure(state, halve, 0)?;
        lua.lua_setglobal(state, "halve")?;
        for (code, status, result) in [
            ("return halve(84)", LUA_OK, "42"),
            ("error('on purpose', 0)", LUA_ERRRUN, "on purpose"),
            ("return halve(1)", LUA_ERRRUN, "odd"),
            (
                "return select(2, pcall(halve, 3)) .. halve(4)",
                LUA_OK,
                "odd2",
            ),
        ] {
            assert_eq!(lua.lua_l_loadstring(state, code)?, LUA_OK);
            assert_eq!(lua.lua_pcallk(state, 0, 1, 0, 0, FnPtr::NULL)?, status);
            let text = lua.lua_tolstring(state, -1, Ptr::NULL)?;
            assert_eq!(text.to_str()?, result);
        }
        Ok(())
    })?;
    assert_eq!(calls, 4);
    Ok(lua.lua_close(state)?)
}

#[test]
fn expat_calls_handlers() -> Outcome {
    use expat::*;

    let mut expat = Instance::new(Wasi::builder().build()?)?;
    let parser = expat.xml_parser_create(Ptr::NULL)?;
    let (mut tags, mut text) = (Vec::new(), Vec::new());
    let xml = "<list kind='fruit'><item>pear</item>, plum</lost>";
    let status = Closures::scope(&mut expat, |expat, closures| {
        let start = closures.add::<XmlStartElementHandler>(|cx, (_, name, attributes)| {
            tags.push(name.read_string(cx)?);
            if !attributes.read(cx)?.is_null() {
                tags.push(attributes.offset(1).read(cx)?.read_string(cx)?);
            }
            Ok(())
        });
        let data = closures.add::<XmlCharacterDataHandler>(|cx, (_, piece, length)| {
            piece.read_vec(cx, length).map(|piece| text.extend(piece))
        });
        expat.xml_set_element_handler(parser, start, FnPtr::NULL)?;
        expat.xml_set_character_data_handler(parser, data)?;
        expat.xml_parse(parser, xml, xml.len() as i32, 1)
    })?;
    assert_eq!(tags, ["list", "fruit", "item"]);
    assert_eq!((&text[..], status), (&b"pear, plum"[..], XML_STATUS_ERROR));
    assert_eq!(expat.xml_get_error_code(parser)?, XML_ERROR_TAG_MISMATCH);
    Ok(())
}
