import { readFileSync } from "node:fs";
import { prepareZXingModule, readBarcodes, writeBarcode } from "zxing-wasm/full";
import { require, summary } from "../support.mjs";

prepareZXingModule({ overrides: { wasmBinary: readFileSync(require.resolve("zxing-wasm/full/zxing_full.wasm")) } });
const reading = { tryRotate: false, tryInvert: false, tryDownscale: false, tryCode39ExtendedMode: false };
const codes = [["QRCode", "Grüße, 世界"], ["DataMatrix", "a second code"], ["EAN13", "400638133393"], ["EAN13", "no digits"]];
for (const [format, text] of codes) {
  const written = await writeBarcode(text, { format, scale: 3 });
  if (!written.image) {
    console.log(written.error);
    continue;
  }
  const file = new Uint8Array(await written.image.arrayBuffer());
  console.log(`${summary(file)}; ${summary(Buffer.from(written.svg))}`);
  for (const code of await readBarcodes(file, reading)) {
    const corner = code.position.bottomRight;
    console.log(`${code.format} ${code.text} at ${corner.x},${corner.y}; ${summary(code.bytes)}`);
  }
}
