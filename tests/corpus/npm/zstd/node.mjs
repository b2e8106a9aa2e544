import { picture, require, summary } from "../support.mjs";

const zstd = require("@bokuweb/zstd-wasm");
await zstd.init();
for (const level of [3, 19]) {
  const packed = zstd.compress(picture(512, 512), level);
  console.log(`${summary(packed)}; ${summary(zstd.decompress(packed))}`);
}
