import { readFileSync } from "node:fs";
import { require, sorted, source } from "../support.mjs";

const parser = await source("@deltachat/message_parser_wasm/message_parser_wasm.js");
parser.initSync(readFileSync(require.resolve("@deltachat/message_parser_wasm/message_parser_wasm_bg.wasm")));
console.log(sorted(parser.parse_text("**Hi** #all, see https://münchen.example\n`x`", true)));
for (const text of ["🦀🦀", "crab"]) {
  console.log(parser.get_first_emoji(text) ?? "-", String(parser.count_emojis_if_only_contains_emoji(text) ?? -1));
}
console.log(parser.punycode_encode_host("münchen.example"), String(parser.is_puny("a.example")));
