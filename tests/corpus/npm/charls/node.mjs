import { picture, require, summary } from "../support.mjs";

const codec = await require("@cornerstonejs/codec-charls/wasmjs")();
const encoder = new codec.JpegLSEncoder();
encoder.getDecodedBuffer({ width: 256, height: 64, bitsPerSample: 8, componentCount: 1 }).set(picture(64, 64));
encoder.encode();
const file = encoder.getEncodedBuffer().slice();
console.log(summary(file));

const decoder = new codec.JpegLSDecoder();
decoder.getEncodedBuffer(file.length).set(file);
decoder.decode();
console.log(`${decoder.getFrameInfo().width} ${summary(decoder.getDecodedBuffer())}`);
