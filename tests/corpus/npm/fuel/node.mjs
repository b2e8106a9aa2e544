import { require, summary } from "../support.mjs";

const fuel = require("@fuels/vm-asm");
await fuel.initWasm();
for (const instruction of [fuel.movi(16, 1000), fuel.gm_args(17, fuel.GMArgs.GetCaller), fuel.add(18, 16, 17)]) {
  console.log(summary(instruction.to_bytes()));
}
