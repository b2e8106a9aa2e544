import { readFileSync } from "node:fs";
import make from "@jitl/quickjs-wasmfile-release-sync/emscripten-module";

const engine = await make();
const evaluate = engine.cwrap("QTS_Eval", "number", ["number", "string", "number", "string", "number", "number"]);
const context = engine._QTS_NewContext(engine._QTS_NewRuntime(), 0);
for (const script of readFileSync(new URL("scripts.txt", import.meta.url), "utf8").trimEnd().split("\n")) {
  const value = evaluate(context, script, Buffer.byteLength(script), "job.js", 0, 0);
  console.log(engine.UTF8ToString(engine._QTS_Dump(context, engine._QTS_ResolveException(context, value) || value)));
}
