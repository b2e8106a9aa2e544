import { readFileSync } from "node:fs";
import { Resvg, initWasm } from "@resvg/resvg-wasm";
import { failure, require, summary } from "../support.mjs";

await initWasm(readFileSync(require.resolve("@resvg/resvg-wasm/index_bg.wasm")));
const SVG = `<svg xmlns="http://www.w3.org/2000/svg" width="80" height="60"><circle cx="30" cy="30" r="21" fill="teal"/></svg>`;
const drawing = new Resvg(SVG, { fitTo: { mode: "zoom", value: 2 } });
const image = drawing.render();
console.log(`${image.width} ${summary(image.asPng())}`);
console.log(`${drawing.getBBox().width}`);
console.log(failure(() => new Resvg("<svg")));
