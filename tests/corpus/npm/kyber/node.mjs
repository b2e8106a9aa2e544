import { bundled } from "../support.mjs";

const kyber = await bundled("pqc-kyber/pqc_kyber_bg");
const keys = kyber.keypair();
const exchange = kyber.encapsulate(keys.pubkey);
const agreed = Buffer.from(kyber.decapsulate(exchange.ciphertext, keys.secret)).equals(exchange.sharedSecret);
console.log(`${kyber.Params.publicKeyBytes} ${agreed}`);
