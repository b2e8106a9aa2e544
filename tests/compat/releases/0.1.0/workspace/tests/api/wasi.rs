use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::process::ExitCode;

use command::wasi::{Builder, Capture, Input, Output};
use command::{ExitStatus, Instance, Trap, Wasi};

use crate::Outcome;

#[test]
fn a_command_gets_what_is_granted() -> Outcome {
    let (out, mut err) = (Capture::new(), Capture::with_limit(100));
    let mut builder: Builder = Wasi::builder();
    builder
        .arg("tool")
        .args(["a", "b"])
        .env("K", "1")
        .envs([("L", "2")]);
    builder
        .stdin(Input::bytes("input"))
        .stdout(&out)
        .stderr(Output::writer(err.clone()));
    let built: io::Result<Wasi> = builder.max_descriptors(8).build();
    let mut instance: Instance<Wasi> = Instance::new(built?)?;
    let status: ExitStatus = instance.run()?;
    assert_eq!((status.code(), status.success()), (3_i32, false));
    assert_eq!(
        format!("{:?}", ExitCode::from(status)),
        format!("{:?}", ExitCode::from(3))
    );
    assert_eq!(out.text(), "tool\0a\0b\0input");
    err.write_all(b"!")?;
    assert_eq!((err.take(), err.bytes()), (b"K=1\0L=2\0!".to_vec(), vec![]));
    Ok(())
}

#[test]
fn streams_come_from_many_sources() -> Outcome {
    let (null, out) = (|| File::open("/dev/null"), Capture::default());
    let wasi = Builder::default()
        .inherit_stdio()
        .stdin(io::stdin())
        .stdin(null()?)
        .stdin(OwnedFd::from(null()?))
        .stdin(Input::null())
        .stdin(Input::reader(&b"read"[..]))
        .stderr(io::stdout())
        .stderr(io::stderr())
        .stderr(null()?)
        .stderr(OwnedFd::from(null()?))
        .stderr(Output::null())
        .stdout(Output::from(&out))
        .build()?;
    let mut instance: Instance = Instance::builder().host(wasi.clone()).build()?;
    let start: command::Func = instance.export("_start").unwrap().try_into()?;
    assert!(wasi.exit_status(start.call(&mut instance, ()))?.success());
    assert_eq!(out.text(), "read");
    Ok(())
}

struct Host(reactor::Wasi);

impl AsRef<Wasi> for Host {
    fn as_ref(&self) -> &Wasi {
        &self.0
    }
}

impl reactor::App for Host {
    fn status(_: &mut reactor::Context<'_, Self>) -> Result<i32, Trap> {
        Ok(4)
    }
}

#[test]
fn a_reactor_uses_directories_and_exits() -> Outcome {
    const READ_ONLY: i32 = 69;
    let folder = std::env::current_dir()?.join(format!("granted-{}", std::process::id()));
    fs::create_dir(&folder)?;
    let wasi = Wasi::builder()
        .dir(&folder, "/in")
        .writable_dir(&folder, String::from("/out"))
        .build()?;
    let mut instance = reactor::Instance::new(Host(wasi))?;
    let name = instance.buffer_from(b"new")?;
    assert_eq!(
        instance.make_folder(3, name.address(), name.size())?,
        READ_ONLY
    );
    assert_eq!(instance.make_folder(4, name.address(), name.size())?, 0);
    assert!(instance.ready() == 1 && folder.join("new").is_dir());
    let trap = instance.quit().unwrap_err();
    assert_eq!(
        trap.downcast_ref::<ExitStatus>()
            .map(|status| status.code()),
        Some(4)
    );
    Ok(fs::remove_dir_all(folder)?)
}

#[test]
fn threads_start_up_to_their_limit() -> Outcome {
    for (threads, status) in [(1, 5), (0, 1)] {
        let wasi = Wasi::builder().max_threads(threads).build()?;
        assert_eq!(threaded::Instance::new(wasi)?.run()?.code(), status);
    }
    Ok(())
}
