import * as layout from "@immich/justified-layout-wasm/pkg/justified-layout-wasm.js";
import { MODULE } from "@immich/justified-layout-wasm/pkg/justified-layout-wasm-module.js";
import { summary } from "../support.mjs";

layout.initSync({ module: MODULE });
const ratios = Float32Array.from({ length: 100 }, (_, at) => 0.5 + (at % 7) / 4);
console.log(summary(layout.get_justified_layout(ratios, 235, 1000, 2, 0.15)));
