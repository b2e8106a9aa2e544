import { init_planegcs_module } from "@salusoft89/planegcs";

const sketch = new (await init_planegcs_module()).GcsSystem();
[0, 0, 3, 1, 5].forEach((value, at) => sketch.push_p_param(value, at < 2 || at == 4));
const [fixed, free] = [sketch.make_point(0, 1), sketch.make_point(2, 3)];
sketch.add_constraint_p2p_distance(fixed, free, 4, 1, true, 1);
sketch.add_constraint_horizontal_pp(fixed, free, 2, true, 1);
sketch.set_debug_mode(0);
const status = sketch.solve_system(2);
sketch.apply_solution();
console.log(`${status} ${sketch.dof()} ${sketch.get_p_params().get(2).toFixed(9)}`);
