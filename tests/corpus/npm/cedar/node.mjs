import { failure, require, sorted } from "../support.mjs";

const cedar = require("@cedar-policy/cedar-wasm/nodejs");
const POLICY = `permit(principal in Group::"staff", action, resource) when { context.level > 2 };`;
console.log(cedar.getCedarVersion());
const uid = (type, id) => ({ type, id });
for (const level of [3, 1, "high"]) {
  console.log(sorted(cedar.isAuthorized({
    principal: uid("User", "ana"),
    action: uid("Action", "read"),
    resource: uid("File", "plan"),
    context: { level },
    policies: { staticPolicies: POLICY },
    entities: [{ uid: uid("User", "ana"), attrs: {}, parents: [uid("Group", "staff")] }],
  })));
}
console.log(sorted(cedar.policyToJson(POLICY)));
console.log(sorted(cedar.formatPolicies({ policyText: POLICY, lineWidth: 30 })));
console.log(failure(() => cedar.isAuthorized({})));
