import make from "manifold-3d";
import { summary } from "../support.mjs";

const cad = await make();
cad.setup();
const frame = cad.Manifold.cube([10, 10, 10], true).subtract(cad.Manifold.sphere(6.5, 32));
console.log(`${frame.volume()} ${frame.surfaceArea()} ${frame.genus()} ${frame.numTri()}`);
const mesh = frame.getMesh();
console.log(summary(mesh.vertProperties));
console.log(summary(mesh.triVerts));
const again = new cad.Manifold(mesh);
console.log(`${again.status()} ${again.volume()}`);

const hull = new cad.CrossSection([[[0, 0], [4, 0], [4, 1], [1, 1], [0, 3]]]).hull();
for (const polygon of hull.toPolygons()) console.log(polygon.join(" "));
const tower = hull.extrude(5, 4, 90, [0.5, 0.5]);
console.log(`${tower.volume()} ${tower.boundingBox().min[0]}`);
