import { require, sorted } from "../support.mjs";

const ini = require("@one-ini/wasm");
const text = "root = true\n# é\n[*.rs]\nindent_size = 4\n";
console.log(ini.version(), sorted(ini.parse_to_json(text)));
console.log(`[${ini.parse_to_uint32array(Buffer.from(text)).join(", ")}]`);
