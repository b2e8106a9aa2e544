//! A guest cannot leave its directories or change a read-only one. Every path here leads into
//! the test's own scratch folder.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::symlink;

use wasm_native_wasi::Wasi;
use wasm_native_wasi::raw::{Errno, files};

use crate::guest::*;

type Attempt = (&'static str, fn(&mut Guest, u64, &str) -> Result<(), Errno>);

const LOOKS: [Attempt; 5] = [
    ("open", |g, dir, path| g.open(dir, path, 0, READ).map(drop)),
    ("open a directory", |g, dir, path| {
        g.open(dir, path, DIRECTORY, READ).map(drop)
    }),
    ("stat", |g, dir, path| {
        call!(g, path_filestat_get(dir, FOLLOW, path, OUT))
    }),
    ("stat a link", |g, dir, path| {
        call!(g, path_filestat_get(dir, 0, path, OUT))
    }),
    ("read a link", |g, dir, path| {
        call!(g, path_readlink(dir, path, 64, 64, OUT))
    }),
];

const CHANGES: [Attempt; 14] = [
    ("open to write", |g, dir, path| {
        g.open(dir, path, 0, WRITE).map(drop)
    }),
    ("create", |g, dir, path| {
        g.open(dir, path, CREATE, READ).map(drop)
    }),
    ("create anew", |g, dir, path| {
        g.open(dir, path, CREATE | EXCLUSIVE, 0).map(drop)
    }),
    ("truncate", |g, dir, path| {
        g.open(dir, path, TRUNCATE, READ).map(drop)
    }),
    ("set times", |g, dir, path| {
        call!(
            g,
            path_filestat_set_times(dir, FOLLOW, path, 1, 1, BOTH_TIMES)
        )
    }),
    ("set a link's times", |g, dir, path| {
        call!(g, path_filestat_set_times(dir, 0, path, 1, 1, BOTH_TIMES))
    }),
    ("make a directory", |g, dir, path| {
        call!(g, path_create_directory(dir, path))
    }),
    ("remove a directory", |g, dir, path| {
        call!(g, path_remove_directory(dir, path))
    }),
    ("unlink", |g, dir, path| {
        call!(g, path_unlink_file(dir, path))
    }),
    ("make a link", |g, dir, path| {
        call!(g, path_symlink("file", dir, path))
    }),
    ("rename from", |g, dir, path| {
        call!(g, path_rename(dir, path, WRITABLE, "taken"))
    }),
    ("rename to", |g, dir, path| {
        call!(g, path_rename(WRITABLE, "file", dir, path))
    }),
    ("link from", |g, dir, path| {
        call!(g, path_link(dir, 0, path, WRITABLE, "taken"))
    }),
    ("link to", |g, dir, path| {
        call!(g, path_link(WRITABLE, 0, "file", dir, path))
    }),
];

const NAMES: [&str; 4] = ["file", "empty", "new", "link"];

fn scratch_with_links() -> Scratch {
    let scratch = Scratch::new();
    for folder in ["writable", "read-only", "outside"] {
        link_to_file(scratch.path(folder).join("link"));
    }
    scratch
}

/// Without this, the refusals below could be those of calls that never work.
#[test]
fn every_attempt_works_inside_a_writable_directory() {
    for (what, attempt) in LOOKS.iter().chain(&CHANGES) {
        let works = NAMES.iter().any(|name| {
            let scratch = scratch_with_links();
            let path = format!("sub/../{name}");
            attempt(&mut Guest::new(&scratch.builder()), WRITABLE, &path).is_ok()
        });
        // Windows has these in `no_link_or_junction_leads_out`.
        let needs_links = cfg!(windows) && ["read a link", "make a link"].contains(what);
        assert!(works || needs_links, "{what}");
    }
}

#[cfg(unix)]
#[test]
fn no_path_leads_out() {
    let scratch = scratch_with_links();
    let outside = scratch.path("outside");
    symlink("../outside", scratch.path("writable/relative")).unwrap();
    symlink(&outside, scratch.path("writable/absolute")).unwrap();
    symlink("relative", scratch.path("writable/chain")).unwrap();
    let mut guest = Guest::new(&scratch.builder());
    call!(guest, path_symlink("../outside", WRITABLE, "own")).unwrap();
    // This link stays inside until it is moved up a level.
    call!(guest, path_symlink("..", WRITABLE, "sub/up")).unwrap();
    guest.open(WRITABLE, "sub/up/file", 0, READ).unwrap();
    call!(guest, path_rename(WRITABLE, "sub/up", WRITABLE, "moved")).unwrap();

    let before = scratch.state("");
    let ways = [
        "../outside",
        "sub/../../outside",
        ".//sub/./..//../outside",
        "../writable",
        outside.to_str().unwrap(),
        "relative",
        "absolute",
        "chain",
        "own",
        "moved/outside",
    ];
    for (way, name) in ways.iter().flat_map(|way| NAMES.map(|name| (way, name))) {
        for path in [format!("{way}/{name}"), format!("{way}/{name}/")] {
            for (what, attempt) in LOOKS.iter().chain(&CHANGES) {
                let result = attempt(&mut guest, WRITABLE, &path);
                // A file cannot take a name that ends in a slash, wherever that is.
                let is_moot = *what == "rename to" && path.ends_with('/');
                let refusal = if is_moot { Errno::NOTDIR } else { Errno::PERM };
                assert_eq!(result, Err(refusal), "{what} {path}");
            }
        }
    }
    for path in [
        "..",
        "../",
        "sub/../..",
        "relative/",
        "absolute/",
        "own/.",
        "moved/",
    ] {
        for (what, attempt) in LOOKS.iter().chain(&CHANGES) {
            assert!(
                attempt(&mut guest, WRITABLE, path).is_err(),
                "{what} {path}"
            );
        }
    }
    assert_eq!(scratch.state(""), before);
}

#[cfg(unix)]
#[test]
fn a_link_at_the_end_of_a_path_is_not_followed_out() {
    let scratch = Scratch::new();
    let mut guest = Guest::new(&scratch.builder());
    let before = scratch.state("outside");
    for target in ["../outside/file", "../outside/new", "../read-only/file"] {
        call!(guest, path_symlink(target, WRITABLE, "way")).unwrap();
        for (how, rights) in [(0, READ), (0, WRITE), (CREATE, WRITE), (TRUNCATE, WRITE)] {
            assert_eq!(guest.open(WRITABLE, "way", how, rights), Err(Errno::PERM));
        }
        let stat = call!(guest, path_filestat_get(WRITABLE, FOLLOW, "way", OUT));
        let times = call!(
            guest,
            path_filestat_set_times(WRITABLE, FOLLOW, "way", 1, 1, BOTH_TIMES)
        );
        assert_eq!([stat, times], [Err(Errno::PERM); 2]);
        let link = call!(guest, path_link(WRITABLE, FOLLOW, "way", WRITABLE, "hard"));
        assert_eq!(link, Err(Errno::INVAL));
        // A hard link to the link itself is no better.
        call!(guest, path_link(WRITABLE, 0, "way", WRITABLE, "hard")).unwrap();
        assert_eq!(guest.open(WRITABLE, "hard", 0, READ), Err(Errno::PERM));
        call!(guest, path_unlink_file(WRITABLE, "way")).unwrap();
        call!(guest, path_unlink_file(WRITABLE, "hard")).unwrap();
    }
    let absolute = scratch.path("outside/file");
    let made = call!(
        guest,
        path_symlink(absolute.to_str().unwrap(), WRITABLE, "way")
    );
    assert_eq!(made, Err(Errno::PERM));
    assert_eq!(scratch.state("outside"), before);
}

/// Each of these names something outside the grant, a device or a stream.
#[cfg(windows)]
#[test]
fn no_windows_path_leads_out() {
    let scratch = scratch_with_links();
    let outside = scratch.path("outside").to_str().unwrap().to_owned();
    let (drive, rest) = outside.split_at(2);
    // A path with only a drive starts from that drive's current folder.
    std::env::set_current_dir(&outside).unwrap();
    let ways = [
        "../outside/".to_owned(),
        "sub/../../outside/".to_owned(),
        r"..\outside\".to_owned(),
        r"sub\..\..\outside\".to_owned(),
        r"sub\".to_owned(),
        ".. /outside/".to_owned(),
        "sub./".to_owned(),
        format!(r"{outside}\"),
        format!(r"\\.\{outside}\"),
        format!("{}/", outside.replace('\\', "/")),
        format!("{}/", rest.replace('\\', "/")),
        format!("//./{}/", outside.replace('\\', "/")),
        drive.to_owned(),
        format!("./{drive}"),
        format!("sub/{drive}"),
        "file:".to_owned(),
        "sub:".to_owned(),
    ];
    let mut paths = Vec::from_iter(
        ways.iter()
            .flat_map(|way| NAMES.map(|it| format!("{way}{it}"))),
    );
    let names = [
        "nul",
        "NUL.txt",
        "nul .txt",
        "Con",
        "conin$",
        "CONOUT$",
        "aux.c.gz",
        "prn",
        "com1",
        "LPT9",
        "com¹",
        "nul/file",
        "file::$DATA",
        "file.",
        "file ",
        ".. ",
        "...",
    ];
    paths.extend(
        names
            .iter()
            .flat_map(|it| [it.to_string(), format!("sub/{it}")]),
    );

    let (mut guest, before) = (Guest::new(&scratch.builder()), scratch.state(""));
    for path in &paths {
        for (what, attempt) in LOOKS.iter().chain(&CHANGES) {
            assert_eq!(
                attempt(&mut guest, WRITABLE, path),
                Err(Errno::PERM),
                "{what} {path}"
            );
        }
        if !path.starts_with("../") && !path.starts_with("sub/../") {
            let made = call!(guest, path_symlink(path.as_str(), WRITABLE, "way"));
            assert_eq!(made, Err(Errno::PERM), "a link to {path}");
        }
    }
    for path in [".", "./", "sub/..", "..", "sub/../.."] {
        assert!(call!(guest, path_remove_directory(WRITABLE, path)).is_err());
        assert!(call!(guest, path_rename(WRITABLE, path, WRITABLE, "taken")).is_err());
    }
    assert_eq!(scratch.state(""), before);
    for name in ["null", "com10", "com", "a.nul", ".hidden", "console.txt"] {
        guest.open(WRITABLE, name, CREATE, WRITE).unwrap();
    }
    std::env::set_current_dir(std::env::temp_dir()).unwrap();
}

#[cfg(windows)]
#[test]
#[ignore = "Wine makes no links, and Windows only in Developer Mode"]
fn no_link_or_junction_leads_out() {
    let scratch = scratch_with_links();
    let mut junction = std::process::Command::new("cmd");
    junction.args(["/c", "mklink", "/j", "junction", r"..\outside"]);
    let made = junction.current_dir(scratch.path("writable")).status();
    assert!(made.unwrap().success());
    let mut guest = Guest::new(&scratch.builder());
    call!(guest, path_symlink("sub/file", WRITABLE, "inside")).unwrap();
    call!(guest, path_readlink(WRITABLE, "inside", 64, 64, OUT)).unwrap();
    guest.open(WRITABLE, "inside", 0, READ).unwrap();
    call!(guest, path_symlink("../outside/file", WRITABLE, "way")).unwrap();
    call!(guest, path_symlink("..", WRITABLE, "sub/up")).unwrap();
    call!(guest, path_rename(WRITABLE, "sub/up", WRITABLE, "moved")).unwrap();

    let before = scratch.state("outside");
    for way in ["junction", "moved/outside"] {
        for path in NAMES.map(|name| format!("{way}/{name}")) {
            for (what, attempt) in LOOKS.iter().chain(&CHANGES) {
                let result = attempt(&mut guest, WRITABLE, &path);
                assert_eq!(result, Err(Errno::PERM), "{what} {path}");
            }
        }
    }
    assert_eq!(guest.open(WRITABLE, "way", 0, WRITE), Err(Errno::PERM));
    let link = call!(guest, path_link(WRITABLE, 0, "way", WRITABLE, "hard"));
    assert_eq!(link, Err(Errno::PERM));
    call!(guest, path_unlink_file(WRITABLE, "junction")).unwrap();
    assert_eq!(scratch.state("outside"), before);
}

/// Changes to it would be made to `outside`.
#[cfg(windows)]
#[test]
fn a_folder_that_only_a_verbatim_path_names_is_not_granted() {
    let scratch = Scratch::new();
    let root = fs::canonicalize(scratch.path("")).unwrap();
    let odd = root.join("outside.");
    fs::create_dir(&odd).unwrap();
    let refusal = Wasi::builder().writable_dir(&odd, "/").build().unwrap_err();
    assert!(refusal.to_string().contains("local drive"), "{refusal}");
    fs::remove_dir(odd).unwrap();
    for usual in [&root, root.ancestors().last().unwrap()] {
        Wasi::builder().dir(usual, "/").build().unwrap();
    }
}

/// Windows does not let it move.
#[cfg(unix)]
#[test]
fn an_open_directory_gives_no_way_up_once_it_has_moved() {
    let scratch = Scratch::new();
    let mut guest = Guest::new(&scratch.builder());
    call!(guest, path_create_directory(WRITABLE, "sub/deep")).unwrap();
    let deep = guest.open(WRITABLE, "sub/deep", DIRECTORY, READ).unwrap();
    call!(
        guest,
        path_rename(WRITABLE, "sub/deep", WRITABLE, "shallow")
    )
    .unwrap();
    assert_eq!(
        guest.open(deep, "../../outside/file", 0, READ),
        Err(Errno::PERM)
    );
}

#[test]
fn a_read_only_directory_can_be_read_and_never_changed() {
    let scratch = scratch_with_links();
    let before = scratch.state("");
    let mut guest = Guest::new(&scratch.builder());
    let reopened = guest.open(READ_ONLY, ".", DIRECTORY, !WRITE).unwrap();
    let sub = guest.open(READ_ONLY, "sub", DIRECTORY, !WRITE).unwrap();
    let renumbered = guest.open(WRITABLE, ".", DIRECTORY, READ).unwrap();
    call!(
        guest,
        fd_renumber(guest.open(READ_ONLY, ".", 0, READ).unwrap(), renumbered)
    )
    .unwrap();
    for dir in [READ_ONLY, reopened, sub, renumbered] {
        for ((what, attempt), name) in CHANGES.iter().flat_map(|it| NAMES.map(|name| (it, name))) {
            assert_eq!(
                attempt(&mut guest, dir, name),
                Err(Errno::ROFS),
                "{what} {name}"
            );
        }
        assert_eq!(
            call!(guest, fd_filestat_set_times(dir, 1, 1, BOTH_TIMES)),
            Err(Errno::ROFS)
        );
    }

    let file = guest.open(READ_ONLY, "link", 0, !WRITE).unwrap();
    assert_eq!(guest.read(file).unwrap(), "read-only");
    assert_eq!(
        call!(guest, fd_fdstat_set_rights(file, READ | WRITE, 0)),
        Err(Errno::NOTCAPABLE)
    );
    call!(guest, fd_fdstat_set_flags(file, 1)).unwrap();
    let changes = [
        guest.write(file, b"x").map(drop),
        call!(guest, fd_pwrite(file, guest.vector(b"x"), 1, 0, OUT)),
        call!(guest, fd_filestat_set_size(file, 0)),
        call!(guest, fd_allocate(file, 0, 100)),
    ];
    assert_eq!(changes, [Err(Errno::BADF); 4]);
    assert_eq!(
        call!(guest, fd_filestat_set_times(file, 1, 1, BOTH_TIMES)),
        Err(Errno::ROFS)
    );
    assert_eq!(scratch.state(""), before);
}

#[test]
fn a_stream_gives_no_hold_on_the_file_or_directory_behind_it() {
    let scratch = Scratch::new();
    let log = fs::File::options()
        .read(true)
        .append(true)
        .open(scratch.path("outside/file"));
    let folder = cap_primitives::ambient_authority();
    let folder = cap_primitives::fs::open_ambient_dir(&scratch.path("outside"), folder).unwrap();
    let mut guest = Guest::new(Wasi::builder().stdin(folder).stdout(log.unwrap()));
    let before = scratch.state("");
    assert_eq!(guest.open(0, "file", 0, READ), Err(Errno::NOTDIR));
    assert_eq!(
        call!(guest, fd_readdir(0, 64, 64, 0, OUT)),
        Err(Errno::NOTDIR)
    );
    assert_eq!(guest.read(1), Err(Errno::BADF));
    assert_eq!(call!(guest, fd_seek(1, 0, 0, OUT)), Err(Errno::SPIPE));
    assert_eq!(
        call!(guest, fd_pwrite(1, guest.vector(b"x"), 1, 0, OUT)),
        Err(Errno::SPIPE)
    );
    assert_eq!(call!(guest, fd_filestat_set_size(1, 0)), Err(Errno::BADF));
    assert_eq!(
        call!(guest, fd_filestat_set_times(1, 1, 1, BOTH_TIMES)),
        Err(Errno::NOTCAPABLE)
    );
    assert_eq!(scratch.state(""), before);
    call!(guest, fd_fdstat_set_flags(1, 0)).unwrap();
    guest.write(1, b"!").unwrap();
    assert_eq!(fs::read(scratch.path("outside/file")).unwrap(), b"outside!");
}

#[test]
fn a_listing_tells_nothing_about_the_parent() {
    let scratch = Scratch::new();
    let wasi = scratch.builder().build().unwrap();
    let entries = files(&wasi).entries(WRITABLE as u32, true).unwrap();
    assert_eq!(entries[1].name, b"..");
    assert_eq!(entries[1].inode, entries[0].inode);
}

#[test]
fn nothing_is_granted_by_default() {
    let mut guest = Guest::new(&Wasi::builder());
    for sizes in ["args_sizes_get", "environ_sizes_get"] {
        guest.memory().store(OUT, u64::MAX).unwrap();
        guest.call(sizes, &[OUT.into(), (OUT + 4).into()]).unwrap();
        assert_eq!(guest.result::<u64>(), 0);
    }
    assert_eq!(call!(guest, fd_prestat_get(3, OUT)), Err(Errno::BADF));
    assert_eq!(guest.read(0).unwrap(), "");
    assert_eq!(guest.write(1, b"lost"), Ok(4));
}

#[test]
fn a_full_table_refuses_a_file_before_creating_it() {
    let scratch = Scratch::new();
    let mut guest = Guest::new(scratch.builder().max_descriptors(6));
    let last = guest.open(WRITABLE, "file", 0, READ).unwrap();
    assert_eq!(
        guest.open(WRITABLE, "new", CREATE, WRITE),
        Err(Errno::MFILE)
    );
    assert!(!scratch.path("writable/new").exists());
    call!(guest, fd_close(last)).unwrap();
    assert_eq!(guest.open(WRITABLE, "new", CREATE, WRITE), Ok(last));
}
