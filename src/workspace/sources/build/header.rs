//! Runs Clang for a [`Survey`] of a declaration's headers.

use std::fs;

use super::clang::Clang;
use super::paths::{Language, Paths};
use super::steps::{Made, Printed, Steps};
use crate::bindings::{Header, Survey};
use crate::workspace::diagnostic::{Diagnostic, IoContext, Result, shown};
use crate::workspace::files;

pub fn read(clang: &Clang, paths: &Paths, steps: &Steps) -> Result<Made<Header>> {
    let language = paths.header_language();
    let key = steps.own_key(&(clang, &paths.headers, language == Language::Cpp))?;
    steps.run("header", &key, || survey(clang, paths, steps))
}

fn survey(clang: &Clang, paths: &Paths, steps: &Steps) -> Result<Made<Header>> {
    let names = Vec::from_iter(paths.headers.iter().map(|it| format!("`{}`", shown(it))));
    let failure = format!("cannot read {}", names.join(", "));
    let misread = |error| Diagnostic::new(format!("{failure}: {error}"));
    let empty = steps.write("empty.c", "")?;
    let printed = Printed::by(clang.with_headers(paths).args(["-E", "-dD"]).arg(empty))?;
    let mut survey = Survey::new(printed.or(&failure)?.output);

    let language = paths.header_language();
    let preprocessed = match language {
        Language::C => steps.write("header.i", survey.text())?,
        Language::Cpp => steps.write("header.ii", survey.text())?,
    };
    let mut dump = clang.command(language);
    dump.args(["-w", "-fsyntax-only", "-Xclang", "-ast-dump=json"]);
    let tree = Printed::by(dump.arg(preprocessed))?.or(&failure)?.output;
    survey.declare(&tree).map_err(misread)?;
    drop(tree);

    let object = steps.path("probes.o");
    loop {
        let mut compile = clang.with_headers(paths);
        compile.args([
            "-c",
            "-O0",
            "-fno-lto",
            "-g",
            "-gdwarf-4",
            "-fstandalone-debug",
        ]);
        // For gdb, older Clangs place bit-fields in another way. `cflags` may have asked for the rest.
        compile.args([
            "-glldb",
            "-gno-split-dwarf",
            "-fno-debug-types-section",
            "-fno-color-diagnostics",
        ]);
        // The time of day is no constant.
        compile.args([
            "-Werror=date-time",
            "-ferror-limit=0",
            "-fno-caret-diagnostics",
        ]);
        // Its files are then named as the preprocessor has named them.
        compile.arg("-fdebug-compilation-dir=.");
        compile.arg(steps.write("probes.c", survey.probes())?);
        let printed = Printed::by(compile.arg("-o").arg(&object))?;
        if printed.has_succeeded || !survey.reject(&printed.complaints) {
            printed.or(&failure)?;
            break;
        }
    }
    let inputs = survey.files().iter();
    let inputs = Vec::from_iter(inputs.map(|it| files::normalize(&clang.folder().join(it))));
    // `#line` may name a file that is not there.
    let text = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    let texts = Vec::from_iter(inputs.iter().map(text));
    let object = fs::read(&object).doing("read", &object)?;
    Ok(Made {
        value: survey.finish(&object, &texts).map_err(misread)?,
        inputs,
        outputs: Vec::new(),
    })
}
