//! `fetch`: downloads the declared modules, and the way that other commands name a download.

use camino::{Utf8Path, Utf8PathBuf};

use super::session::Environment;
use super::shell::counted;
use crate::workspace::cache::{Access, Cache};
use crate::workspace::diagnostic::{Mistakes, Result};
use crate::workspace::manifest::source::{NpmName, Release, Remote};
use crate::workspace::project::Project;
use crate::workspace::sources::download::{Download, Downloads, Wanted};

pub fn run(environment: &Environment) -> Result<()> {
    let session = environment.session(Access::ReadOnly)?;
    let workspace = session.workspace()?;
    let linked = workspace.load_linked()?;
    let (mut mistakes, mut count) = (Mistakes::default(), 0);
    for workspace in [workspace].into_iter().chain(linked) {
        for declaration in &Project::read(workspace)?.declarations {
            let download = mistakes.keep(session.context().download(declaration));
            count += download.flatten().iter().count();
        }
    }
    mistakes.or(())?;
    let modules = counted(count, "download is", "downloads are");
    environment
        .shell
        .status("Finished", format!("{modules} in the cache"));
    Ok(())
}

/// `npm:NAME[@RANGE][/PATH]` or `URL[#PATH]`.
pub struct Argument {
    what: What,
    pub path: Option<Utf8PathBuf>,
}

enum What {
    Exact(Remote),
    Newest { name: NpmName, range: String },
}

impl Argument {
    /// Gives `None` for what is meant as a file or a name.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let (what, path) = if let Some(text) = text.strip_prefix("npm:") {
            let (name, rest) = NpmName::split(text)?;
            let (range, path) = rest.split_once('/').unwrap_or((rest, ""));
            let range = range.strip_prefix('@').filter(|it| !it.is_empty());
            let range = range.unwrap_or("latest").to_owned();
            let what = match range.trim_start_matches(['=', 'v']).parse() {
                Ok(version) => What::Exact(Remote::Npm(Release { name, version })),
                Err(_) => What::Newest { name, range },
            };
            (what, path)
        } else if text.starts_with("https://") || text.starts_with("http://") {
            let (url, path) = text.split_once('#').unwrap_or((text, ""));
            (What::Exact(Remote::Url(url.parse()?)), path)
        } else {
            return Ok(None);
        };
        let path = (!path.is_empty()).then(|| path.into());
        Ok(Some(Self { what, path }))
    }

    pub fn get(&self, downloads: &Downloads, folder: &Utf8Path, cache: &Cache) -> Result<Download> {
        match &self.what {
            What::Exact(remote) => {
                let sha256 = None;
                downloads.get(
                    Wanted {
                        remote,
                        sha256,
                        folder,
                    },
                    cache,
                )
            }
            What::Newest { name, range } => downloads.get_newest(name, range, folder, cache),
        }
    }
}
