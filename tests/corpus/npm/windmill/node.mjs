import { readFileSync } from "node:fs";
import * as parser from "windmill-parser-wasm-regex";
import { require } from "../support.mjs";

parser.initSync({ module: readFileSync(require.resolve("windmill-parser-wasm-regex/windmill_parser_wasm_bg.wasm")) });
console.log(parser.parse_bash('name="$1"\nsize="${2:-5}"\n'));
console.log(parser.parse_sql("-- $1 city = Köln\nSELECT $1::TEXT"));
console.log(`${parser.parse_db_resource("SELECT 1") === undefined}`);
