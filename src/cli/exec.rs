//! `exec`: runs a command as a native program, or writes that program out.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::net::SocketAddr;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use clap::CommandFactory;
use clap::parser::ValueSource;

use super::args::{Cli, refuse};
use super::session::Environment;
use super::shell::printable;
use crate::bindings::{Config, Version};
use crate::target::{Cpu, Target};
use crate::workspace::cache::{self, Access, Cache};
use crate::workspace::cargo::toolchain::{self, Role};
use crate::workspace::diagnostic::{Diagnostic, IoContext, Result};
use crate::workspace::exec::command;
use crate::workspace::exec::executable::Linker;
use crate::workspace::library::Job;
use crate::workspace::manifest::names;
use crate::workspace::{files, system};

#[derive(clap::Args)]
pub struct Exec {
    /// A .wasm or .wat file that exports `_start`, Emscripten's `main`, or a component's `wasi:cli/run`
    file: Utf8PathBuf,
    /// The command's own arguments; put `--` before them
    args: Vec<OsString>,
    /// Let it read and write under this directory, which it knows as GUEST; may be repeated
    #[arg(long, value_name = "HOST[::GUEST]", value_parser = grant)]
    dir: Vec<Grant>,
    /// Let it only read under this directory; may be repeated
    #[arg(long, value_name = "HOST[::GUEST]", value_parser = grant)]
    read_only_dir: Vec<Grant>,
    /// Give it this variable, with the environment's value if none is given; may be repeated
    #[arg(long, value_name = "NAME[=VALUE]", value_parser = variable)]
    env: Vec<Variable>,
    /// Let a component connect to this address, where port 0 is any; may be repeated
    #[arg(long, value_name = "IP:PORT")]
    allow_connect: Vec<SocketAddr>,
    /// Let a component listen on this address, where port 0 is any; may be repeated
    #[arg(long, value_name = "IP:PORT")]
    allow_listen: Vec<SocketAddr>,
    /// Let a component look up this name, or any for `*`; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_lookup: Vec<String>,
    /// The name that it is run by [default: the file's]
    #[arg(long, value_name = "NAME")]
    argv0: Option<OsString>,
    /// Write an executable that has these grants and arguments built in, and do not run it
    #[arg(short, long, value_name = "EXE")]
    output: Option<Utf8PathBuf>,
    /// Compile for this CPU variant alone
    #[arg(long)]
    cpu: Option<String>,
    /// The release of Emscripten that built it, where its imports do not tell
    #[arg(long, value_name = "VERSION", value_parser = |text: &str| Version::try_from(text.to_owned()))]
    emscripten: Option<Version>,
}

/// Ends the process if a word of the command line might be meant for the guest as well as for us.
pub fn refuse_ambiguity(line: &[OsString]) {
    if let Some(flag) = ambiguous_flag(line) {
        refuse(&format!(
            "`{}` could be meant for `exec` or for the module: write the options of `exec` before \
             the module's file, and `--` before the module's own arguments",
            printable(&flag)
        ));
    }
}

fn ambiguous_flag(whole_line: &[OsString]) -> Option<String> {
    if !whole_line.iter().any(|word| word == "exec") {
        return None;
    }
    // Read this way, all that follows the guest's first argument is the guest's.
    let greedy = |exec: clap::Command| exec.mut_arg("args", |args| args.trailing_var_arg(true));
    let cli = Cli::command().mut_subcommand("exec", greedy);
    let parse = |line: &[OsString]| {
        let (name, matches) = cli
            .clone()
            .try_get_matches_from(line)
            .ok()?
            .remove_subcommand()?;
        (name == "exec").then_some(matches)
    };
    let line = whole_line.split(|word| word == "--").next()?;
    let file: Utf8PathBuf = parse(line)?.remove_one("file")?;
    // What stands before the module is ours beyond doubt.
    let rest = &line[line.iter().position(|word| word == file.as_str())?..];
    let rest = parse(&[&[line[0].clone(), "exec".into()], rest].concat())?;

    let args = Vec::from_iter(rest.get_many::<OsString>("args").into_iter().flatten());
    let is_flag = |arg: &&&OsString| arg.len() > 1 && arg.as_encoded_bytes()[0] == b'-';
    if let Some(flag) = args.iter().find(is_flag) {
        return Some(flag.to_string_lossy().into_owned());
    }
    // Most commands have an `-o` of their own, and ours would replace the file.
    let is_at_stake = |output: &Utf8Path| {
        line == whole_line && files::holds_data(output) && !files::are_same(output, &file)
    };
    let output = rest.get_one::<Utf8PathBuf>("output");
    if output.is_some_and(|output| !args.is_empty() || is_at_stake(output)) {
        return Some("-o".to_owned());
    }
    let cargos = cli
        .get_arguments()
        .filter(|flag| flag.is_global_set() && !args.is_empty());
    let mut unlikely = cargos.filter(|flag| !flag.get_id().as_str().starts_with("target"));
    let is_given = |flag: &&clap::Arg| {
        rest.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
    };
    let flag = unlikely.find(is_given)?;
    let short = flag.get_short().map(|letter| format!("-{letter}"));
    short.or(flag.get_long().map(|name| format!("--{name}")))
}

#[derive(Clone)]
struct Grant {
    host: Utf8PathBuf,
    guest: String,
}

#[derive(Clone)]
struct Variable {
    name: String,
    value: Option<String>,
}

fn grant(text: &str) -> std::result::Result<Grant, &'static str> {
    match text.split_once("::").unwrap_or((text, text)) {
        ("", _) | (_, "") => Err("write a directory, or one like `data::/data`"),
        (host, guest) => Ok(Grant {
            host: host.into(),
            guest: system::with_slashes(guest.into()).into(),
        }),
    }
}

fn variable(text: &str) -> std::result::Result<Variable, &'static str> {
    let (name, value) = (text.split_once('=')).map_or((text, None), |(a, b)| (a, Some(b)));
    if name.is_empty() {
        return Err("write a name, or one like `LANG=C`");
    }
    Ok(Variable {
        name: name.to_owned(),
        value: value.map(str::to_owned),
    })
}

pub fn run(environment: &Environment, args: &Exec) -> Result<()> {
    let compiler = environment.compiler(cache_folder(environment)?, Access::ReadWrite);
    let (cache, toolchain) = (&compiler.cache, &environment.toolchain);
    let host = toolchain::parse_target(&toolchain.host(cache)?)?;
    let target = args.target(environment, cache, &host)?;
    let output = args.output(&target);
    args.check_paths(output.as_deref())?;

    let path = environment.absolute(&args.file);
    let mut file = compiler.open(&path)?;
    let config = Config::for_command(args.emscripten);
    let command = command::Command::of(&mut file, config, cache)?;
    if file.facts.interface.world.is_none() && args.network().next().is_some() {
        let message = format!("`{}` is a core module, which has no sockets", file.label);
        let help = "leave out the `--allow` options, or build it for `wasm32-wasip2`";
        return Err(Diagnostic::new(message).help(help).into());
    }
    let job = Job {
        name: &names::for_file(&path),
        package: "exec",
        module: &file,
        target: &target,
        cpus: args.cpus(environment, cache, &target)?,
    };
    let linker = Linker {
        compiler: &compiler,
        toolchain,
        host: &host,
        status: &|verb, message| environment.shell.status(verb, message),
    };
    let settings = args.settings(&command);
    if let Some(output) = &output {
        let program = linker.link(&job, &command, &settings)?;
        files::write_executable(&environment.absolute(output), &program).doing("write", output)?;
        environment.shell.status("Finished", output);
        return Ok(());
    }
    let program = linker.cached(&job, &command)?;
    let path = program.path.clone();
    Err(system::become_command(
        Command::new(&path).args(settings),
        program,
    ))
    .doing("run", &path)
}

/// Outside any workspace too, so that the runtime is built once for each user.
pub fn cache_folder(environment: &Environment) -> Result<Utf8PathBuf> {
    let (flag, toolchain) = (&environment.flags.target_dir, &environment.toolchain);
    if let Some(target_dir) = toolchain.chosen_target_dir(flag.as_deref()) {
        return Ok(target_dir.join(cache::FOLDER));
    }
    let folder = cache::user_folder().ok_or_else(|| {
        Diagnostic::new(format!(
            "found no place for the cache, since `{}` is not set",
            system::CACHES.0
        ))
        .help("name one with `--target-dir`")
    })?;
    Ok(folder.join(cache::FOLDER))
}

impl Exec {
    fn target(&self, environment: &Environment, cache: &Cache, host: &Target) -> Result<Target> {
        if self.output.is_none() && environment.flags.target.is_empty() {
            return Ok(host.clone());
        }
        let target = environment.one_target(cache, "exec")?;
        if self.output.is_none() && target != *host {
            return Err(
                Diagnostic::new(format!("a program for `{target}` cannot run here"))
                    .help("write it to a file with `-o EXE`")
                    .into(),
            );
        }
        Ok(target)
    }

    fn cpus(&self, environment: &Environment, cache: &Cache, target: &Target) -> Result<Vec<Cpu>> {
        match (&self.cpu, &self.output) {
            (Some(name), _) => Ok(vec![toolchain::parse_cpu(target, name)?]),
            (None, Some(_)) => (environment.toolchain).default_cpus(target, Role::Detached, cache),
            // It runs here and nowhere else, so a second variant would only cost time.
            (None, None) => Ok(Vec::from_iter(target.default_cpus(this_cpu_has).pop())),
        }
    }

    /// Windows runs only a file that has an extension.
    fn output(&self, target: &Target) -> Option<Utf8PathBuf> {
        let typed = self.output.clone()?;
        Some(match typed.extension().is_some() || typed.is_dir() {
            true => typed,
            false => target.executable(typed.as_str()).into(),
        })
    }

    /// Finds these mistakes before a compilation that may take minutes.
    fn check_paths(&self, output: Option<&Utf8Path>) -> Result<()> {
        let Some(output) = output else {
            let mut grants = self.dir.iter().chain(&self.read_only_dir);
            return grants
                .try_for_each(|it| fs::read_dir(&it.host).map(drop).doing("grant", &it.host));
        };
        let folder = Utf8Path::new(".").join(files::parent(output));
        let mistake = if files::are_same(output, &self.file) {
            "it is the module itself"
        } else if output.exists() && !output.is_file() {
            "it is not a regular file"
        } else if !folder.is_dir() {
            "its folder does not exist"
        } else {
            return Ok(());
        };
        Err(
            Diagnostic::new(format!("cannot write `{output}`: {mistake}"))
                .help("give `-o` another path")
                .into(),
        )
    }

    /// Each grant of the network, after the runner's word for its kind.
    fn network(&self) -> impl Iterator<Item = (&str, String)> {
        let connect = self
            .allow_connect
            .iter()
            .map(|it| ("connect", it.to_string()));
        let listen = self
            .allow_listen
            .iter()
            .map(|it| ("listen", it.to_string()));
        let lookup = self.allow_lookup.iter().map(|it| ("lookup", it.clone()));
        connect.chain(listen).chain(lookup)
    }

    /// As the program's runner reads them.
    fn settings(&self, command: &command::Command) -> Vec<OsString> {
        let mut words = Vec::<OsString>::new();
        let mut add = |more: &[&str]| words.extend(more.iter().map(OsString::from));
        if let command::Command::Wasi {
            memory: Some(index),
        } = command
        {
            add(&["memory", &index.to_string()]);
        }
        for (kind, grants) in [("dir", &self.dir), ("read-only-dir", &self.read_only_dir)] {
            (grants.iter()).for_each(|grant| add(&[kind, grant.host.as_str(), &grant.guest]));
        }
        for Variable { name, value } in &self.env {
            match value {
                Some(value) => add(&["env", name, value]),
                None => add(&["inherit", name]),
            }
        }
        self.network().for_each(|(kind, it)| add(&[kind, &it]));
        add(&["args"]);
        let file_name = OsStr::new(self.file.file_name().unwrap_or_default());
        words.push(self.argv0.as_deref().unwrap_or(file_name).to_owned());
        words.extend(self.args.iter().cloned());
        words
    }
}

fn this_cpu_has(feature: &str) -> bool {
    macro_rules! detect {
        ($detector:ident: $($name:tt),*) => {
            $(feature == $name && std::arch::$detector!($name))||*
        };
    }
    cfg_select! {
        target_arch = "x86_64" => {
            detect!(is_x86_feature_detected: "avx2", "bmi1", "bmi2", "f16c", "fma", "lzcnt", "popcnt")
        }
        target_arch = "aarch64" => { detect!(is_aarch64_feature_detected: "dotprod", "lse") }
        _ => { false }
    }
}
