import { readFileSync } from "node:fs";
import { require, summary } from "../support.mjs";

// It would fetch its module by a path.
delete globalThis.fetch;
const bz2 = await require("@foxglove/wasm-bz2/wasm/module.js")();
const packed = readFileSync("bz2/squares.bz2");
const [from, to] = [bz2._malloc(packed.length), bz2._malloc(50000)];
bz2.HEAPU8.set(packed, from);
console.log(summary(bz2.decompress(to, 50000, from, packed.length, 0).buffer));
console.log(JSON.stringify(bz2.decompress(to, 50000, from + 1, 20, 0).error));
