import { readFileSync } from "node:fs";
import make from "clipper2-wasm/dist/es/clipper2z.js";
import { require } from "../support.mjs";

const module = await make({ wasmBinary: readFileSync(require.resolve("clipper2-wasm/dist/es/clipper2z.wasm")) });
function square(low, high) {
  const paths = new module.Paths64();
  paths.push_back(module.MakePath64([low, low, high, low, high, high, low, high]));
  return paths;
}
const [clipper, tree] = [new module.Clipper64(), new module.PolyPath64()];
clipper.SetPreserveCollinear(false);
clipper.AddSubject(square(-5n, 1n << 40n));
clipper.AddClip(square(10n, 20n));
clipper.ExecutePoly(module.ClipType.Difference, module.FillRule.NonZero, tree);
for (const part of [tree.child(0), tree.child(0).child(0)]) {
  const polygon = part.polygon();
  console.log(`${part.isHole()} ${polygon.get(0).x} [${polygon.view().join(", ")}]`);
}
