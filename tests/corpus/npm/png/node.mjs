import { readFileSync } from "node:fs";
import * as png from "@jsquash/png/codec/pkg/squoosh_png.js";
import { failure, picture, require, summary } from "../support.mjs";

png.initSync(readFileSync(require.resolve("@jsquash/png/codec/pkg/squoosh_png_bg.wasm")));
const pixels = picture(64, 64);
const file = png.encode(pixels, 64, 64, 8);
console.log(summary(file));
const image = png.decode(file);
console.log(`${image.width}x${image.height} ${summary(image.data)}`);
const deep = png.decode_rgba16(png.encode(pixels, 32, 64, 16));
console.log(`${deep.width} ${deep.data.length} [${deep.data.slice(40, 44).join(", ")}]`);
console.log(failure(() => png.decode(Buffer.from("no picture"))));
