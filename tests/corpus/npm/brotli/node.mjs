import { failure, picture, require, summary } from "../support.mjs";

const brotli = require("brotli-wasm");
const Code = brotli.BrotliStreamResultCode;
const data = picture(96, 64);
for (const options of [undefined, { quality: 3 }]) console.log(summary(brotli.compress(data, options)));
console.log(failure(() => brotli.decompress(Buffer.from("not brotli"))));
console.log(failure(() => brotli.compress(data, 5)));

let [stream, parts, step] = [new brotli.CompressStream(5), []];
const chunks = [0, 1, 2, 3, 4].map((i) => data.subarray(5000 * i, 5000 * i + 5000));
for (let input of [...chunks, undefined]) {
  do {
    step = stream.compress(input, 1000);
    parts.push(step.buf);
    input = input?.subarray(step.input_offset);
  } while (step.code === Code.NeedsMoreOutput);
}
let rest = Buffer.concat(parts);
console.log(`${summary(rest)} ${stream.total_out()}`);

[stream, parts] = [new brotli.DecompressStream(), []];
do {
  step = stream.decompress(rest, 4096);
  parts.push(step.buf);
  rest = rest.subarray(step.input_offset);
} while (step.code !== Code.ResultSuccess);
console.log(summary(Buffer.concat(parts)));
