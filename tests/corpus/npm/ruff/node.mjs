import { format, format_range } from "@wasm-fmt/ruff_fmt/node";
import { failure, sorted } from "../support.mjs";

const SOURCE = "def grüß ( a,b = [1,2,\n 3] ):\n  return {'a':a,  \"b\":b}\nx=1;y  =  2\n";
console.log(format(SOURCE));
console.log(format(SOURCE, "a.py", { indent_style: "tab", line_width: 20, quote_style: "single" }));
console.log(sorted(format_range(SOURCE, { start: 58, end: 68 })));
console.log(failure(() => format("def (")));
console.log(failure(() => format(SOURCE, undefined, { line_width: "wide" })));
