import load from "@echogarden/kissfft-wasm";
import { summary } from "../support.mjs";

const fft = await load();
const [samples, spectrum] = [fft._malloc(4 * 240), fft._malloc(4 * 242)];
fft.HEAPF32.set(Array.from({ length: 240 }, (_, at) => (at * at) % 17), samples / 4);
fft._kiss_fftr(fft._kiss_fftr_alloc(240, 0, 0, 0), samples, spectrum);
console.log(summary(fft.HEAPU8.subarray(spectrum, spectrum + 4 * 242)));
