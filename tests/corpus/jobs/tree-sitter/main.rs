use tree_sitter::{Context, Env, Extern, Func, Imports, Store, Trap, Wasi};

const CHUNK_CHARACTERS: usize = 5000;
const GRAMMAR_DATA_BYTES: i32 = 2944;

struct Source {
    text: Vec<u16>,
    wasi: Wasi,
}

impl AsRef<Wasi> for Source {
    fn as_ref(&self) -> &Wasi {
        &self.wasi
    }
}

impl Env for Source {
    fn tree_sitter_progress_callback(
        _: &mut Context<'_, Self>,
        _: i32,
        _: i32,
    ) -> Result<i32, Trap> {
        Ok(0)
    }

    fn tree_sitter_parse_callback(
        cx: &mut Context<'_, Self>,
        buffer: i32,
        index: i32,
        _row: i32,
        _column: i32,
        length: i32,
    ) -> Result<(), Trap> {
        let (source, mut memory) = cx.host_and_memory();
        let rest = source.text.get(index as usize..).unwrap_or_default();
        let chunk = &rest[..rest.len().min(CHUNK_CHARACTERS)];
        memory.write(buffer, chunk)?;
        memory.store(length, chunk.len() as u32)
    }
}

fn main() -> jobs::Result {
    let text = format!(
        "[{}0]",
        format!("{},", include_str!("unit.json")).repeat(20_000)
    );
    let source = Source {
        text: text.encode_utf16().collect(),
        wasi: Wasi::default(),
    };
    let value = |number: i32| Extern::Value(number.into());
    let mut store = Store::new();

    let ty = tree_sitter::TableType::new(tree_sitter::RefType::FUNC, 32, None);
    let table = tree_sitter::Table::new(&mut store, ty, None::<Func>)?;
    let imports = Imports::new()
        .with("env", "__indirect_function_table", table)
        .with("env", "__memory_base", value(1024))
        .with("env", "__table_base", value(1))
        .with("env", "__stack_pointer", value(82240))
        .with("GOT.mem", "__stack_low", value(16704))
        .with("GOT.mem", "__stack_high", value(82240))
        .with("GOT.mem", "__heap_base", value(82240));
    let library = tree_sitter::Instance::builder()
        .host(source)
        .imports(imports.clone())
        .build_in(&mut store)?;

    let mut ts = library.context(&mut store)?;
    let imports = imports
        .with("env", "memory", ts.memory_handle())
        .with(
            "env",
            "__memory_base",
            value((ts.calloc(GRAMMAR_DATA_BYTES, 1)? + 15) & !15),
        )
        .with("env", "__table_base", value(31));
    let grammar = tree_sitter_json::Instance::builder()
        .imports(imports)
        .build_in(&mut store)?;
    let json = grammar.context(&mut store)?.tree_sitter_json()?;

    let mut ts = library.context(&mut store)?;
    let results = ts.ts_init()?;
    ts.ts_parser_new_wasm()?;
    let [parser, buffer] = ts.memory().load(results)?;
    ts.ts_parser_set_language(parser, json)?;
    let tree = ts.ts_parser_parse_wasm(parser, buffer, 0, 0, 0)?;
    ts.ts_tree_root_node_wasm(tree)?;
    let tree = ts.ts_node_to_string_wasm(tree)?.into_string()?;
    println!("{} {}\n{}", tree.len(), jobs::sha256(&tree), &tree[..100]);
    Ok(())
}
