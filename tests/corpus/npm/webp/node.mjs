import { readFileSync } from "node:fs";
import makeDecoder from "@jsquash/webp/codec/dec/webp_dec.js";
import makeEncoder from "@jsquash/webp/codec/enc/webp_enc_simd.js";
import { defaultOptions } from "@jsquash/webp/meta.js";
import { picture, require, summary } from "../support.mjs";

const binary = (path) => ({ wasmBinary: readFileSync(require.resolve(`@jsquash/webp/codec/${path}.wasm`)) });
const encoder = await makeEncoder(binary("enc/webp_enc_simd"));
const decoder = await makeDecoder(binary("dec/webp_dec"));
for (const lossless of [0, 1]) {
  const file = encoder.encode(picture(96, 64), 96, 64, { ...defaultOptions, lossless });
  const image = decoder.decode(file);
  console.log(summary(file));
  console.log(`${image.width}x${image.height} ${summary(image.data)}`);
}
console.log(`${encoder.version()} ${decoder.decode("no picture") === null}`);
