import { readFileSync } from "node:fs";
import * as css from "@css-inline/css-inline-wasm";
import { failure, require } from "../support.mjs";

await css.initWasm(readFileSync(require.resolve("@css-inline/css-inline-wasm/index_bg.wasm")));
const page = "<style>h1 { color: blue }</style><h1>é</h1>";
console.log(css.inline(page));
console.log(css.inline(page, { keepStyleTags: true, extraCss: "h1 { margin: 0 }" }));
console.log(failure(() => css.inline(page, { baseUrl: "no url" })));
