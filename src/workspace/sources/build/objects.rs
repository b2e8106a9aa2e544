//! Compiles the C and C++ files that have changed, in parallel, and links them into a module.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::{Mutex, Once};

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use wasmparser::{KnownCustom, Linking, Parser, Payload, SymbolFlags, SymbolInfo};

use super::clang::{Clang, EMULATED, INSTALL, Setjmp};
use super::paths::{Language, Paths};
use super::steps::{Made, Printed, Steps, prerequisites};
use super::{Builder, Progress};
use crate::bindings::Header;
use crate::workspace::cache::Digest;
use crate::workspace::diagnostic::{Diagnostic, IoContext, Mistakes, Result, shown};
use crate::workspace::files;

/// It lies below all data, so that an overflow leaves the memory and traps.
const STACK_BYTES: u32 = 1 << 20;

pub struct Program<'a> {
    pub builder: &'a Builder<'a>,
    pub clang: &'a Clang,
    pub paths: &'a Paths,
    pub steps: &'a Steps<'a>,
    pub header: Option<&'a Header>,
}

impl Program<'_> {
    /// Writes `module`, and returns the files that it was made from.
    pub fn link(
        &self,
        module: &Utf8Path,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<Utf8PathBuf>> {
        let compiled = self.compile_all(warnings)?;
        let objects = Vec::from_iter(compiled.iter().map(|it| it.outputs[0].clone()));
        let quoted =
            |it: &String| format!("\"{}\"\n", it.replace('\\', "\\\\").replace('"', "\\\""));
        let arguments = String::from_iter(self.link_arguments(&objects)?.iter().map(quoted));
        let unfinished = self.steps.path("linked.wasm");
        let mut link = match self.paths.has(Language::Cpp) {
            true => self.clang.command(Language::Cpp),
            false => self.clang.command(Language::C),
        };
        link.args(self.paths.has(Language::Cpp).then_some("--driver-mode=g++"));
        // Ours come first, so that `cflags` can choose another size for the stack.
        let mut first = Command::new(link.get_program());
        first.arg(format!("@{}", self.steps.write("link.txt", arguments)?));
        first.current_dir(self.clang.folder()).args(link.get_args());
        // With any other level, Clang runs whatever `wasm-opt` it finds.
        let printed = Printed::by(first.args(["-O0", "-o"]).arg(&unfinished))?;
        let help = match printed.complaints.contains("undefined symbol") {
            true => {
                "add the file that defines it to `sources`; or declare it in `header`, for the \
                host to implement; or set `missing-imports = \"trap\"`"
            }
            false => INSTALL,
        };
        let is_users = printed.complaints.contains("duplicate symbol");
        let name = &self.builder.declaration.name;
        let printed = printed
            .or(format!("cannot link `{name}`"))
            .map_err(|mut error| {
                error.0[0].help = (!is_users).then(|| help.to_owned());
                error
            })?;
        warnings.extend(printed.warning(format!("`{name}`")));
        let linked = fs::read(&unfinished).doing("read", &unfinished)?;
        self.steps
            .write(module.file_name().unwrap_or_default(), linked)?;
        Ok(compiled.into_iter().flat_map(|it| it.inputs).collect())
    }

    /// The sources in order, and then our own files.
    fn commands(&self) -> Result<Vec<(Utf8PathBuf, Command)>> {
        let (clang, paths, steps) = (self.clang, self.paths, self.steps);
        let mut commands = Vec::from_iter(paths.sources.iter().map(|source| {
            let mut command = clang.command(Language::of_source(source).expect("it was chosen"));
            command.args((!paths.is_own(source)).then_some("-w"));
            (source.clone(), command)
        }));
        let assert = include_str!("../../../../templates/guest/assert.c");
        commands.push((steps.write("assert.c", assert)?, clang.plain()));
        if clang.installation.setjmp == Setjmp::Ours {
            let setjmp = include_str!("../../../../templates/guest/setjmp.c");
            commands.push((steps.write("setjmp.c", setjmp)?, clang.plain()));
        }
        let statics = self.header.map(Header::symbols_for_statics);
        // A source that serves as its own header would define everything a second time.
        let is_separate = !paths.headers.iter().any(|it| paths.sources.contains(it));
        if let Some(statics) = statics.filter(|it| !it.is_empty() && is_separate) {
            commands.push((steps.write("inline.c", statics)?, clang.with_headers(paths)));
        }
        Ok(commands)
    }

    /// Keeps this checkout's place out of the module, unless a debugger is to find the files.
    fn path_flags(&self) -> Vec<String> {
        let Paths { root, base, .. } = self.paths;
        let package = format!("{}/", base.file_name().unwrap_or_default());
        let outside = (!base.starts_with(root)).then_some((&**base, &*package));
        let ours = (self.steps.folder, "wasm-native/");
        let maps = [(&**root, "")].into_iter().chain(outside).chain([ours]);
        let map = |(from, to): (&Utf8Path, _)| format!("-ffile-prefix-map={}={to}", from.join(""));
        match self.builder.declaration.options.debug {
            true => Vec::new(),
            false => maps
                .map(map)
                .chain(["-ffile-compilation-dir=.".into()])
                .collect(),
        }
    }

    fn compile_all(&self, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Made<()>>> {
        let (started, found) = (Once::new(), Mutex::new(Vec::new()));
        let (steps, flags, observe) = (self.steps, self.path_flags(), self.builder.observe);
        let (clang, written) = (self.clang, self.builder.declaration.recipe.label());
        let compile = |(source, mut command): (Utf8PathBuf, Command)| {
            let name = format!("objects/{}", Digest::of_value(&source).short());
            let [object, makefile] = ["o", "d"].map(|it| steps.path(&format!("{name}.{it}")));
            command
                .args(&flags)
                .args(["-MMD", "-MT", "object", "-MF"])
                .arg(&makefile);
            command.arg("-c").arg(&source).arg("-o").arg(&object);
            let key = (&clang.installation, format!("{command:?}"));
            steps.run(&name, &key, || {
                started.call_once(|| observe(Progress::Building(&written)));
                let source = format!("`{}`", shown(&source));
                let printed = Printed::by(&mut command)?.or(format!("cannot compile {source}"))?;
                (found.lock().expect("no holder panics")).extend(printed.warning(source));
                Ok(Made {
                    inputs: prerequisites(&makefile, clang.folder())?,
                    outputs: vec![object],
                    value: (),
                })
            })
        };
        let (folder, commands) = (steps.path("objects"), self.commands()?);
        fs::create_dir_all(&folder).doing("create", &folder)?;
        let each = || {
            Ok(commands
                .into_par_iter()
                .with_max_len(1)
                .map(compile)
                .collect())
        };
        let results: Vec<_> = self.builder.threads.run(each)?;
        warnings.extend(found.into_inner().expect("no holder panics"));
        let mut mistakes = Mistakes::default();
        let compiled = Vec::from_iter(results.into_iter().filter_map(|it| mistakes.keep(it)));
        let is_used = |path: &Utf8Path| {
            compiled
                .iter()
                .any(|it| it.outputs[0].file_stem() == path.file_stem())
        };
        mistakes.or(())?;
        for path in files::children(&folder).iter().filter(|it| !is_used(it)) {
            _ = fs::remove_file(path);
        }
        Ok(compiled)
    }

    fn link_arguments(&self, objects: &[Utf8PathBuf]) -> Result<Vec<String>> {
        let (declaration, installation) = (self.builder.declaration, &self.clang.installation);
        let mut exported =
            BTreeSet::from_iter(declaration.options.exports.iter().flatten().cloned());
        let mut linker = vec![
            "--stack-first".to_owned(),
            "-z".to_owned(),
            format!("stack-size={STACK_BYTES}"),
            "--export=malloc".to_owned(),
            "--export=free".to_owned(),
        ];
        if let Some(header) = self.header {
            exported.extend(header.function_symbols().chain(header.variable_symbols()));
            let imports = String::from_iter(header.function_symbols().map(|it| it + "\n"));
            let imports = self.steps.write("imports.txt", imports)?;
            linker.push(format!("--allow-undefined-file={imports}"));
        } else {
            for object in &objects[..self.paths.sources.len()] {
                exported.extend(c_functions(&fs::read(object).doing("read", object)?));
            }
        }
        linker.extend(
            exported
                .iter()
                .map(|it| format!("--export-if-defined={it}")),
        );
        linker.extend(
            (declaration.config.traps_missing_imports()).then(|| "--import-undefined".into()),
        );

        let mut arguments = vec!["-mexec-model=reactor".to_owned()];
        arguments.extend(objects.iter().map(Utf8PathBuf::to_string));
        arguments.extend(linker.into_iter().flat_map(|it| ["-Xlinker".into(), it]));
        arguments.extend(EMULATED.map(|it| format!("-lwasi-emulated-{it}")));
        arguments.extend((installation.setjmp == Setjmp::InSysroot).then(|| "-lsetjmp".into()));
        let unwinds = installation.has_exceptions && self.paths.has(Language::Cpp);
        arguments.extend(unwinds.then(|| "-lunwind".into()));
        Ok(arguments)
    }
}

/// The functions with C's linkage that an object file defines for others.
fn c_functions(object: &[u8]) -> Vec<String> {
    let sections = Parser::new(0).parse_all(object).map_while(|it| it.ok());
    let linking = sections.filter_map(|it| match it {
        Payload::CustomSection(section) => match section.as_known() {
            KnownCustom::Linking(linking) => Some(linking.subsections()),
            _ => None,
        },
        _ => None,
    });
    let tables = linking.flatten().filter_map(|it| match it {
        Ok(Linking::SymbolTable(table)) => Some(table),
        _ => None,
    });
    let private = SymbolFlags::UNDEFINED | SymbolFlags::BINDING_LOCAL | SymbolFlags::BINDING_WEAK;
    let names = tables.flatten().filter_map(|it| match it {
        Ok(SymbolInfo::Func { flags, name, .. }) if !flags.intersects(private) => name,
        _ => None,
    });
    (names.filter(|it| !it.starts_with("_Z")).map(String::from)).collect()
}
