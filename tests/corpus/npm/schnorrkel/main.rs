use jobs::{Outcome, summary};

fn main() -> Outcome {
    let mut keys = schnorrkel::Instance::new()?;
    let secret = keys.sr25519_secret_from_seed(&[7; 32])?;
    let public = keys.sr25519_pubkey(&secret)?;
    println!("{}", summary(&public));
    let signature = keys.sr25519_sign(&public, &secret, b"pay")?;
    for message in [b"pay", b"pax"] {
        println!("{}", keys.sr25519_verify(&public, message, &signature)?);
    }
    Ok(())
}
