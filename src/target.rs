//! The systems we compile for, and the CPU variants that a library holds for each.

use std::fmt;
use std::str::FromStr;

use target_lexicon::{
    Aarch64Architecture, Architecture, Environment, OperatingSystem, Triple, Vendor,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    X86_64,
    Aarch64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum System {
    Linux,
    Android,
    MacOs,
    Ios,
    WindowsMsvc,
    WindowsGnu,
}

/// A supported target triple.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    name: String,
    triple: Triple,
    arch: Arch,
    system: System,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the target `{0}` is not supported; the supported targets are x86_64 and aarch64, each on \
     unknown-linux-gnu, unknown-linux-musl or apple-darwin; x86_64 on pc-windows-msvc or \
     pc-windows-gnu; and aarch64 on linux-android, apple-ios or apple-ios-sim"
)]
pub struct UnsupportedTarget(pub String);

impl Target {
    /// The target that this program itself runs on.
    pub fn host() -> Result<Self, UnsupportedTarget> {
        Triple::host().to_string().parse()
    }

    pub fn arch(&self) -> Arch {
        self.arch
    }

    pub fn triple(&self) -> &Triple {
        &self.triple
    }

    /// The triple as the code generator is to see it. Code for Windows keeps System V's convention,
    /// which is the default without a system, and the runtime adapts its calls.
    pub fn code_triple(&self) -> Triple {
        let mut triple = self.triple.clone();
        if self.is_windows() {
            triple.operating_system = OperatingSystem::Unknown;
        }
        triple
    }

    pub fn system(&self) -> System {
        self.system
    }

    pub fn is_apple(&self) -> bool {
        matches!(self.system, System::MacOs | System::Ios)
    }

    pub fn is_windows(&self) -> bool {
        matches!(self.system, System::WindowsMsvc | System::WindowsGnu)
    }

    /// The file name that Cargo gives a program.
    pub fn executable(&self, name: &str) -> String {
        format!("{name}{}", if self.is_windows() { ".exe" } else { "" })
    }

    /// The variants worth building, best first, given the `target_feature`s that the Rust
    /// program is compiled with: only the better one where they already imply it.
    pub fn default_cpus(&self, has_feature: impl Fn(&str) -> bool) -> Vec<Cpu> {
        let [better, baseline] = Cpu::all(self.arch);
        if better.features().iter().all(|feature| has_feature(feature)) {
            vec![better]
        } else {
            vec![better, baseline]
        }
    }
}

impl FromStr for Target {
    type Err = UnsupportedTarget;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let refuse = || UnsupportedTarget(name.to_owned());
        let triple = Triple::from_str(name).map_err(|_| refuse())?;
        let arch = match triple.architecture {
            Architecture::X86_64 => Arch::X86_64,
            Architecture::Aarch64(Aarch64Architecture::Aarch64) => Arch::Aarch64,
            _ => return Err(refuse()),
        };
        use OperatingSystem::{Darwin, IOS, Linux, Windows};
        let system = match (triple.operating_system, triple.environment, arch) {
            (Linux, Environment::Gnu | Environment::Musl, _) => System::Linux,
            (Linux, Environment::Android, Arch::Aarch64) => System::Android,
            (Darwin(_), Environment::Unknown, _) => System::MacOs,
            (IOS(_), Environment::Unknown | Environment::Sim, Arch::Aarch64) => System::Ios,
            // Other vendors are Windows 7 and UWP, which lack calls that the runtime makes.
            _ if triple.vendor != Vendor::Pc => return Err(refuse()),
            (Windows, Environment::Msvc, Arch::X86_64) => System::WindowsMsvc,
            (Windows, Environment::Gnu, Arch::X86_64) => System::WindowsGnu,
            _ => return Err(refuse()),
        };
        Ok(Self {
            name: name.to_owned(),
            triple,
            arch,
            system,
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

pub use crate::abi::Cpu;

impl Cpu {
    /// The variants of an architecture, best first.
    pub fn all(arch: Arch) -> [Self; 2] {
        match arch {
            Arch::X86_64 => [Self::X86_64V3, Self::X86_64],
            Arch::Aarch64 => [Self::Armv8Dot, Self::Armv8],
        }
    }

    pub fn arch(self) -> Arch {
        match self {
            Self::X86_64 | Self::X86_64V3 => Arch::X86_64,
            Self::Armv8 | Self::Armv8Dot => Arch::Aarch64,
        }
    }

    /// The spelling in `cpu = [...]`.
    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86-64",
            Self::X86_64V3 => "x86-64-v3",
            Self::Armv8 => "armv8-a",
            Self::Armv8Dot => "armv8-a+dotprod+lse",
        }
    }

    /// The Rust target features that this variant needs.
    fn features(self) -> &'static [&'static str] {
        match self {
            Self::X86_64 | Self::Armv8 => &[],
            Self::X86_64V3 => &["avx2", "bmi1", "bmi2", "f16c", "fma", "lzcnt", "popcnt"],
            Self::Armv8Dot => &["dotprod", "lse"],
        }
    }
}
