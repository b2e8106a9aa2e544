import { readFileSync } from "node:fs";
import { require, summary } from "../support.mjs";

// It would fetch its module by a path.
delete globalThis.fetch;
const decompress = require("@foxglove/wasm-lz4");
await decompress.isLoaded;
console.log(summary(decompress(readFileSync("lz4/squares.lz4"), 50000)));
