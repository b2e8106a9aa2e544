import { picture, require, summary } from "../support.mjs";

const woff2 = require("wawoff2");
// A font of two tables, one of which is a picture.
const words = [0x10000, 0x20020, 0x10000, 0x626c6f62, 0, 44, 4096, 0x68656164, 0, 4140, 56];
const header = Buffer.from(Uint32Array.from(words).buffer).swap32();
const packed = await woff2.compress(Buffer.concat([header, picture(32, 32), Buffer.alloc(56)]));
console.log(summary(packed));
console.log(summary(await woff2.decompress(packed)));
