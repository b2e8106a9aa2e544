//! The commands and the flags that they share with Cargo.

use camino::Utf8PathBuf;
use clap::builder::Styles;
use clap::builder::styling::AnsiColor;
use clap::error::ErrorKind;
use clap::{ArgAction, Args, ColorChoice, CommandFactory, Parser, Subcommand};

use super::{add, clean, exec, inspect, link, profile, remove, vendor};

const STYLES: Styles = Styles::styled()
    .header(AnsiColor::BrightGreen.on_default().bold())
    .usage(AnsiColor::BrightGreen.on_default().bold())
    .literal(AnsiColor::BrightCyan.on_default().bold())
    .placeholder(AnsiColor::Cyan.on_default());

/// Compile a workspace's WebAssembly dependencies to native code, with safe Rust bindings
///
/// With no command: find the declared modules, generate their crates and compile their libraries.
#[derive(Parser)]
#[command(bin_name = "cargo wasm-native", version, styles = STYLES, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Write nothing; report what is stale, and exit with status 1 if any file is
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Prepare the modules, then run `cargo build` with the same flags
    Build,
    /// Prepare the modules, then run `cargo run`
    Run,
    /// Prepare the modules, then run `cargo test`
    Test,
    /// Prepare the modules, then run `cargo check`
    Check,
    /// Prepare the modules, then run `cargo bench`
    Bench,
    /// Prepare the modules, then run `cargo clippy`
    Clippy,
    /// Prepare the modules, then run `cargo doc`
    Doc,
    /// Declare a module and generate its crate
    Add(add::Add),
    /// Remove modules, their crates and the dependencies on them
    Remove(remove::Remove),
    /// Download the modules that come from npm or a URL
    Fetch,
    /// Show the modules and whether their libraries are cached
    List,
    /// Empty the cache of libraries
    Clean(clean::Clean),
    /// Run a WASI or Emscripten command natively, or write it as an executable
    Exec(exec::Exec),
    /// Show a module's imports, exports and features, and what each pass did
    Inspect(inspect::Inspect),
    /// Run a Cargo command on instrumented modules, and save a profile beside each
    Profile(profile::Profile),
    /// Put the libraries inside the generated crates, for users without this tool
    Vendor(vendor::Vendor),
    /// Answer a generated crate's build script
    #[command(hide = true)]
    Link(link::Link),
}

#[derive(Args)]
#[command(next_help_heading = "Cargo's options")]
pub struct Flags {
    /// A triple, or an architecture on the host's system; may be repeated
    #[arg(long, global = true, value_name = "TARGET")]
    pub target: Vec<String>,
    /// Only this package's modules; may be repeated
    #[arg(short, long, global = true, value_name = "SPEC")]
    pub package: Vec<String>,
    /// The whole workspace's modules
    #[arg(long, alias = "all", global = true)]
    pub workspace: bool,
    /// With --workspace, leave out this package
    #[arg(long, global = true, value_name = "SPEC")]
    pub exclude: Vec<String>,
    /// The Cargo.toml to start from
    #[arg(long, global = true, value_name = "PATH")]
    pub manifest_path: Option<Utf8PathBuf>,
    /// Cargo's target directory, which holds the cache
    #[arg(long, global = true, value_name = "DIRECTORY")]
    pub target_dir: Option<Utf8PathBuf>,
    /// Override a setting of Cargo's, or add a file of them; may be repeated
    #[arg(long, global = true, value_name = "KEY=VALUE|PATH")]
    pub config: Vec<String>,
    /// Create missing generated crates, but change no existing file
    #[arg(long, global = true)]
    locked: bool,
    /// Do not use the network
    #[arg(long, global = true)]
    offline: bool,
    /// Both --locked and --offline
    #[arg(long, global = true)]
    frozen: bool,
    /// The number of threads that compile
    #[arg(short, long, global = true, value_name = "N", allow_negative_numbers = true, value_parser = jobs)]
    pub jobs: Option<Jobs>,
    /// Print no status lines
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// Also say what is fresh and what is run
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    /// Whether to use colour
    #[arg(long, global = true, value_name = "WHEN")]
    pub color: Option<ColorChoice>,
    /// `json` prints messages for programs on stdout
    #[arg(long, global = true, value_name = "FORMAT", value_delimiter = ',', value_parser = message_format)]
    message_format: Vec<Format>,
}

#[derive(Clone, Copy)]
pub enum Jobs {
    Default,
    Count(i32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Human,
    Json,
}

/// Ends as clap does, for a mistake in the command line that it cannot find itself.
pub fn refuse(why: &str) -> ! {
    Cli::command()
        .error(ErrorKind::ArgumentConflict, why)
        .exit()
}

fn jobs(text: &str) -> Result<Jobs, &'static str> {
    match text.parse() {
        Ok(count) if count != 0 => Ok(Jobs::Count(count)),
        _ if text == "default" => Ok(Jobs::Default),
        _ => Err("give a number other than 0, or `default`"),
    }
}

fn message_format(text: &str) -> Result<Format, &'static str> {
    match &*text.to_ascii_lowercase() {
        "human" | "short" => Ok(Format::Human),
        json if json == "json" || json.starts_with("json-") => Ok(Format::Json),
        _ => Err("give `human`, `short` or `json`"),
    }
}

impl Flags {
    pub fn is_locked(&self) -> bool {
        self.locked || self.frozen
    }

    pub fn is_offline(&self) -> bool {
        self.offline || self.frozen
    }

    pub fn wants_json(&self) -> bool {
        self.message_format.contains(&Format::Json)
    }
}
