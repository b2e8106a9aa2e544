import { require, summary } from "../support.mjs";

const keys = require("@polkadot-labs/schnorrkel-wasm");
const secret = keys.sr25519_secret_from_seed(new Uint8Array(32).fill(7));
const open = keys.sr25519_pubkey(secret);
console.log(summary(open));
const signature = keys.sr25519_sign(open, secret, Buffer.from("pay"));
for (const message of ["pay", "pax"]) console.log(`${keys.sr25519_verify(open, Buffer.from(message), signature)}`);
