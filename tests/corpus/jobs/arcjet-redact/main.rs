use arcjet_redact::{CustomRedact, Instance, RedactSensitiveInfoConfig, SensitiveInfoEntity, Trap};

struct Host;

impl CustomRedact for Host {
    fn detect_sensitive_info(
        &mut self,
        tokens: Vec<String>,
    ) -> Result<Vec<Option<SensitiveInfoEntity>>, Trap> {
        let codeword = || SensitiveInfoEntity::Custom("codeword".into());
        Ok(tokens
            .iter()
            .map(|it| (it == "swordfish").then(codeword))
            .collect())
    }

    fn redact_sensitive_info(
        &mut self,
        _: SensitiveInfoEntity,
        text: String,
    ) -> Result<Option<String>, Trap> {
        Ok((text == "swordfish").then(|| "<hidden>".into()))
    }
}

fn main() -> jobs::Result {
    let config = RedactSensitiveInfoConfig {
        entities: None,
        context_window_size: Some(1),
        skip_custom_detect: false,
        skip_custom_redact: false,
    };
    for it in Instance::new(Host)?.redact(&std::fs::read_to_string("text.txt")?, &config)? {
        println!("{}|{}|{}|{}", it.start, it.end, it.original, it.redacted);
    }
    Ok(())
}
