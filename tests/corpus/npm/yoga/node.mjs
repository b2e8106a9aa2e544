import Yoga, { Direction, Edge, FlexDirection } from "yoga-layout";

const root = Yoga.Node.create();
root.setFlexDirection(FlexDirection.Row);
root.setPadding(Edge.All, 7);
for (const place of [0, 1, 2]) {
  const child = Yoga.Node.create();
  child.setFlexGrow(place + 1);
  root.insertChild(child, place);
}
root.calculateLayout(500, 120, Direction.LTR);
for (const place of [0, 1, 2, 3]) {
  const layout = root.getChild(place)?.getComputedLayout();
  console.log(layout ? `${layout.left} ${layout.width} ${layout.height}` : "no more");
}
