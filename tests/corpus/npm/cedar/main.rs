use cedar::serde_json::json;
use jobs::Outcome;

const POLICY: &str =
    r#"permit(principal in Group::"staff", action, resource) when { context.level > 2 };"#;

fn main() -> Outcome {
    let mut cedar = cedar::Instance::new()?;
    println!("{}", cedar.get_cedar_version()?);
    let uid = |ty, id| json!({ "type": ty, "id": id });
    for level in [json!(3), json!(1), json!("high")] {
        let answer = cedar.is_authorized(json!({
            "principal": uid("User", "ana"),
            "action": uid("Action", "read"),
            "resource": uid("File", "plan"),
            "context": { "level": level },
            "policies": { "staticPolicies": POLICY },
            "entities": [{ "uid": uid("User", "ana"), "attrs": {}, "parents": [uid("Group", "staff")] }],
        }))?;
        println!("{answer}");
    }
    println!("{}", cedar.policy_to_json(POLICY)?);
    println!(
        "{}",
        cedar.format_policies(json!({ "policyText": POLICY, "lineWidth": 30 }))?
    );
    println!("{}", cedar.is_authorized(json!({})).unwrap_err());
    Ok(())
}
