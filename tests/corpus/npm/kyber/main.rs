fn main() -> jobs::Outcome {
    let kyber = &mut kyber::Instance::new()?;
    let keys = kyber.keypair()?;
    let (public, secret) = (keys.pubkey(kyber)?, keys.secret(kyber)?);
    let exchange = kyber.encapsulate(&public)?;
    let sent = exchange.ciphertext(kyber)?;
    let agreed = kyber.decapsulate(&sent, &secret)? == exchange.shared_secret(kyber)?;
    println!(
        "{} {agreed}",
        kyber::Params::public_key_bytes_static(kyber)?
    );
    Ok(())
}
