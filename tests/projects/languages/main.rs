//! Makes the calls of `reference.py`, and prints the same lines.

macro_rules! host_for {
    ($guest:ident) => {
        mod $guest {
            use ::$guest::{Catalog, Instance, Item, Mode, Shape, Tally, Trap, Wasi};

            pub struct Host(Wasi);

            impl AsRef<Wasi> for Host {
                fn as_ref(&self) -> &Wasi {
                    &self.0
                }
            }

            impl Catalog for Host {
                fn lookup(&mut self, key: String) -> Result<Option<Item>, Trap> {
                    Ok((key.len() > 3).then(|| Item {
                        weight: key.len() as f32 / 4.0,
                        tags: key.split(' ').map(String::from).collect(),
                        name: key,
                    }))
                }
            }

            pub fn run() -> Result<(), Box<dyn std::error::Error>> {
                let mut guest = Instance::new(Host(Wasi::default()))?;
                let modes = [Mode::empty(), Mode::LOUD, Mode::all()];
                let keys = ["", "grüne 🦀 Straße", "ab"].map(String::from);
                for shape in guest.make(&keys)? {
                    for mode in modes {
                        match guest.describe(&shape, mode, '→')? {
                            Ok(text) => println!("ok {text}"),
                            Err(text) => println!("err {text}"),
                        }
                    }
                    if let Shape::Dot((small, large)) = shape {
                        println!("{small} {large}");
                    }
                }
                let tallies = [Tally::new(&mut guest)?, Tally::new(&mut guest)?];
                for (at, word) in [(0, "Été"), (0, "éTÉ"), (1, "été"), (0, "hiver")] {
                    println!("{}", tallies[at].add(&mut guest, word)?);
                }
                drop(tallies);
                println!("{:?}", guest.primes(2000)?);
                Ok(())
            }
        }
    };
}

host_for!(python);
host_for!(javascript);

// The engine imports `wasi:http` for `fetch`, which nothing here calls.
impl ::javascript::Types for self::javascript::Host {}
impl ::javascript::OutgoingHandler for self::javascript::Host {}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    self::python::run()?;
    self::javascript::run()
}
