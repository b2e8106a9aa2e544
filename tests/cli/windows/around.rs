//! A Windows program that runs the rest of its command line in unusual surroundings.

use std::fs::File;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio, exit};
use std::time::Duration;
use std::{env, thread};

const FILE_SHARE_READ: u32 = 1;
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

fn main() {
    let arguments = Vec::from_iter(env::args().skip(1));
    let arguments = Vec::from_iter(arguments.iter().map(String::as_str));
    let at = arguments.iter().position(|it| *it == "--").unwrap();
    let mut command = Command::new(arguments[at + 1]);
    command.args(&arguments[at + 2..]);
    let hold = |path| {
        let mut options = File::options();
        options.read(true).share_mode(FILE_SHARE_READ).open(path)
    };
    let status = match arguments[..at] {
        ["holding", path] => {
            let _file = hold(path).unwrap();
            command.status()
        }
        // As a virus scanner would, until a moment after the command has begun to write.
        ["scanning", path, folder] => {
            let file = hold(path).unwrap();
            let entries = || std::fs::read_dir(folder).unwrap().count();
            let (before, mut child) = (entries(), command.spawn().unwrap());
            while entries() == before && child.try_wait().unwrap().is_none() {
                thread::sleep(Duration::from_millis(1));
            }
            thread::sleep(Duration::from_millis(100));
            drop(file);
            child.wait()
        }
        ["in-a-console"] => {
            command
                .creation_flags(CREATE_NO_WINDOW)
                .stdin(Stdio::null());
            let output = command.output().unwrap();
            eprint!("{}", String::from_utf8_lossy(&output.stderr));
            let printed = String::from_utf8_lossy(&output.stdout);
            return print!("{printed}{:#x}", output.status.code().unwrap());
        }
        _ => panic!("{arguments:?}"),
    };
    exit(status.unwrap().code().unwrap())
}
