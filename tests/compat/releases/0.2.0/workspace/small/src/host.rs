//! The host of the modules that have profiles.

use std::time::Instant;

use shop::wasi::{Capture, Input, Output};
use shop::{Bucket, InputStream, OutputStream, Pollable, Trap, Wasi};
use tuned::Context;

#[derive(Clone, Default)]
pub struct Host {
    pub wasi: Wasi,
    pub relayed: Capture,
}

impl AsRef<Wasi> for Host {
    fn as_ref(&self) -> &Wasi {
        &self.wasi
    }
}

impl tuned::Env for Host {
    fn note(_: &mut Context<'_, Self>, text: &str) -> Result<String, Trap> {
        Ok(text.repeat(2))
    }
}

impl tuned::Overrides for Host {
    fn square(cx: &mut Context<'_, Self>, side: i32) -> Result<i32, Trap> {
        cx.original_square(side + 1)
    }

    fn helper(cx: &mut Context<'_, Self>) -> Result<i32, Trap> {
        Ok(100 * cx.original_helper()?)
    }
}

impl shop::StoreImports for Host {
    fn bucket_new(&mut self, name: String) -> Result<Bucket, Trap> {
        Ok(Bucket::new((name, 0_u32)))
    }

    fn bucket_add(&mut self, this: &Bucket, amount: u32) -> Result<u32, Trap> {
        let mut contents = this.get::<(String, u32)>()?;
        contents.1 += amount;
        Ok(contents.1)
    }

    fn bucket_same(&mut self, a: &Bucket, b: &Bucket) -> Result<bool, Trap> {
        Ok(a == b)
    }
}

impl shop::Feeds for Host {
    fn open(&mut self) -> Result<(InputStream, OutputStream, Pollable, shop::ErrorType), Trap> {
        let streams = (Input::bytes("fed"), Output::from(&self.relayed));
        let [pollable, _] = [Pollable::ready(), Pollable::at(Instant::now())];
        let error = std::io::Error::other("none").into();
        Ok((streams.0.into(), streams.1.into(), pollable, error))
    }
}

impl shop::WorldImports for Host {
    fn now(&mut self) -> Result<u64, Trap> {
        Ok(u64::MAX)
    }
}

impl described::WorldImports for Host {
    async fn next(&mut self, step: u32) -> Result<u32, Trap> {
        Ok(step + 40)
    }
}
