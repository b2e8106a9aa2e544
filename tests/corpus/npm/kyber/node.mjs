import { readFileSync } from "node:fs";
import { require } from "../support.mjs";

// It is made for a bundler, so Node cannot import it as it is.
const text = readFileSync(require.resolve("pqc-kyber/pqc_kyber_bg.js"), "utf8");
const kyber = await import("data:text/javascript," + encodeURIComponent(text));
const module = new WebAssembly.Module(readFileSync(require.resolve("pqc-kyber/pqc_kyber_bg.wasm")));
kyber.__wbg_set_wasm(new WebAssembly.Instance(module, { "./pqc_kyber_bg.js": kyber }).exports);
const keys = kyber.keypair();
const exchange = kyber.encapsulate(keys.pubkey);
const agreed = Buffer.from(kyber.decapsulate(exchange.ciphertext, keys.secret)).equals(exchange.sharedSecret);
console.log(`${kyber.Params.publicKeyBytes} ${agreed}`);
