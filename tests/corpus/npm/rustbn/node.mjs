import { initRustBN } from "rustbn-wasm";

const curve = await initRustBN();
const word = (number) => number.toString(16).padStart(64, "0");
const point = word(1) + word(2);
console.log(curve.ec_add(point.repeat(2)));
console.log(curve.ec_mul(point + word(12345)));
