// What support.rs is to the Rust programs.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

export const require = createRequire(process.cwd() + "/");

/** @param {ArrayBufferView} data @returns {string} */
export function summary(data) {
  return `${data.byteLength} bytes, ${createHash("sha256").update(data).digest("hex").slice(0, 16)}`;
}

/** @param {number} width @param {number} height @returns {Uint8Array} */
export function picture(width, height) {
  const channel = (x, y, c) => [x * 3 + y, x ^ y, (x * y) >> 2, 255][c];
  return Uint8Array.from({ length: width * height * 4 }, (_, i) =>
    channel((i >> 2) % width, Math.floor((i >> 2) / width), i & 3));
}

/** JSON with its keys in order, as serde_json writes it. @param {unknown} value @returns {string} */
export function sorted(value) {
  const order = (entries) => Object.fromEntries([...entries].sort(([a], [b]) => (a < b ? -1 : 1)));
  return JSON.stringify(value, (_, it) =>
    it instanceof Map ? order(it) : it?.constructor === Object ? order(Object.entries(it)) : it);
}

/** @param {() => unknown} call @returns {string} */
export function failure(call) {
  try {
    call();
  } catch (error) {
    return error.message ?? error;
  }
  throw new Error("it did not fail");
}

/** Imports a script that its package does not mark as a module. @param {string} path @returns {Promise<any>} */
export function source(path) {
  return import("data:text/javascript," + encodeURIComponent(readFileSync(require.resolve(path), "utf8")));
}

/** Does a bundler's part for wasm-bindgen's `NAME_bg`. @param {string} stem @returns {Promise<any>} */
export async function bundled(stem) {
  const glue = await source(stem + ".js");
  const module = new WebAssembly.Module(readFileSync(require.resolve(stem + ".wasm")));
  const { exports } = new WebAssembly.Instance(module, new Proxy({}, { get: () => glue }));
  glue.__wbg_set_wasm(exports);
  exports.__wbindgen_start?.();
  return glue;
}
