import { require, sorted } from "../support.mjs";

// It would fetch its module by a path.
delete globalThis.fetch;
const { WrappedRE2 } = require("re2-wasm/build/wasm/re2.js");
const pattern = new WrappedRE2("(?P<user>\\w+)@(é+)?(\\w+)", true, false, false);
for (const text of ["write to Ann@Example", "nobody"]) console.log(sorted(pattern.match(text, 0, true)));
const names = pattern.capturingGroupNames();
const keys = Array.from({ length: names.size() }, (_, at) => names.keys().get(at));
console.log(`[${keys}] ${JSON.stringify(names.get(keys[0]))}`);
const broken = new WrappedRE2("a(b", false, false, false);
console.log(`${broken.ok()} ${broken.error()}`);
