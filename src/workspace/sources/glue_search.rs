//! Finds the glue of a module among the scripts of its package.
//!
//! This only ranks the scripts. Whether one is the module's glue is for its reader to say.

use std::collections::BTreeSet;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

use super::download::Download;
use super::glue_files::GlueFiles;
use super::module_file::ModuleFile;
use crate::abi::ExternType;
use crate::wasm::Interface;
use crate::workspace::cache::Cache;
use crate::workspace::diagnostic::{Diagnostic, IoContext, Result};
use crate::workspace::files;

/// Each one that is tried has to be parsed.
const MOST_TRIED: usize = 4;

pub enum Search {
    Found(GlueFiles),
    /// A likely script was not understood, for this reason, and no other would do.
    Unusable(Diagnostic),
    Nothing,
}

pub fn find(download: &Download, module: &ModuleFile, cache: &Cache) -> Result<Search> {
    if module.facts.interface.world.is_some() {
        return Ok(Search::Nothing);
    }
    let path = &files::relative(&module.path, &download.folder);
    let question = ("scripts", download.sha256(), path);
    let scripts = cache.memoize(&question, || {
        likely(download, path, &module.facts.interface)
    })?;
    let mut trouble = None;
    for script in scripts {
        match GlueFiles::recognise(cache, &download.folder.join(script), module) {
            Ok(Some(glue)) => return Ok(Search::Found(glue)),
            Ok(None) => {}
            Err(error) => trouble = trouble.or(error.0.into_iter().next()),
        }
    }
    Ok(trouble.map_or(Search::Nothing, |why| {
        let warning = format!("`{}` is used without its glue", download.remote);
        let warning = Diagnostic::new(warning).note(why.message);
        Search::Unusable(
            warning.help("its methods have wasm's own types; `signatures` can add others"),
        )
    }))
}

/// What speaks against a script, weightiest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Doubts {
    is_not_the_holder: bool,
    lacks_most_imports: bool,
    is_elsewhere: bool,
    imports_lacking: usize,
    is_not_imported: bool,
    has_another_stem: bool,
    does_not_name_it: bool,
    has_no_declarations: bool,
    distance: usize,
    is_not_plain_js: bool,
}

/// Best first.
fn likely(
    download: &Download,
    module: &Utf8Path,
    interface: &Interface,
) -> Result<Vec<Utf8PathBuf>> {
    let imports = interface.imports.iter();
    let functions = imports.filter(|it| matches!(it.ty, ExternType::Func(_)));
    // A minified name is in every script.
    let names = functions
        .map(|it| it.name.as_str())
        .filter(|it| it.len() > 3);
    let mut names = BTreeSet::from_iter(names);
    if interface.imports.is_empty() {
        let exports = interface.exports.iter().map(|it| it.name.as_str());
        names.extend(exports.filter(|it| it.starts_with("__wbindgen_")));
    }
    let folder = files::parent(module);
    let imported = (interface.imports.iter()).filter_map(|it| it.module.strip_prefix("./"));
    let imported = BTreeSet::from_iter(imported.map(|it| folder.join(it)));
    let all = BTreeSet::from_iter(download.files());

    let mut ranked = Vec::new();
    for script in download.files().filter(|it| files::is_script(it)) {
        let file = download.folder.join(script);
        let bytes = fs::read(&file).doing("read", &file)?;
        let text = String::from_utf8_lossy(&bytes);
        let mut lacking = names.clone();
        if !lacking.is_empty() {
            let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '$');
            words.for_each(|word| _ = lacking.remove(word));
        }
        let doubts = Doubts {
            is_not_the_holder: download.script_of(module) != Some(script),
            lacks_most_imports: 2 * lacking.len() > names.len(),
            is_elsewhere: files::parent(script) != folder,
            imports_lacking: lacking.len(),
            is_not_imported: !imported.contains(script),
            has_another_stem: stem(script) != stem(module),
            does_not_name_it: !text.contains(module.file_name().unwrap_or_default()),
            has_no_declarations: !all.contains(&*script.with_extension("d.ts")),
            distance: files::relative(script, folder).components().count(),
            is_not_plain_js: script.extension() != Some("js"),
        };
        let is_tied = !doubts.is_not_the_holder
            || !doubts.is_not_imported
            || !doubts.has_another_stem
            || !doubts.does_not_name_it
            || (!names.is_empty() && lacking.is_empty());
        if is_tied {
            ranked.push((doubts, script.to_owned()));
        }
    }
    ranked.sort();
    Ok(ranked.into_iter().take(MOST_TRIED).map(|it| it.1).collect())
}

/// wasm-bindgen puts `NAME_bg.wasm` beside `NAME.js`.
fn stem(path: &Utf8Path) -> &str {
    path.file_stem().unwrap_or_default().trim_end_matches("_bg")
}
