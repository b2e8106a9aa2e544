//! Drives `cargo wasm-native` as a user does, in scratch workspaces.
//!
//! - `CROSS_RUST=DIR` adds the cross builds. `DIR/bin` holds a Cargo and a rustc with the aarch64
//!   standard libraries; `aarch64-linux-gnu-gcc` and qemu-user must be installed.
//! - `ZIG=PROGRAM`, with `CROSS_RUST`, adds linking for macOS.
//! - `INSTALL=1` adds installing the tool from its package and from Git.
//! - `SNAPSHOTS=overwrite` updates the files in `cases/`.

mod builds;
mod cache;
mod cross;
mod dependencies;
mod install;
mod manifests;
mod scratch;
mod snapshots;
mod vendor;

use libtest_mimic::{Arguments, Trial};

/// Makes a test of each function, named after it, and ignored unless the variables are set.
macro_rules! trials {
    ($($test:path $([$($variable:literal),*])?),* $(,)?) => {
        [$(
            Trial::test(stringify!($test), || {
                $test();
                Ok(())
            })
            .with_ignored_flag(false $($(|| std::env::var_os($variable).is_none())*)?)
        ),*]
    };
}

fn main() {
    let mut trials = snapshots::trials();
    trials.extend(trials![
        builds::plain_cargo_follows_the_module,
        builds::a_fresh_clone_builds_from_any_folder,
        builds::cargo_checks_without_the_tool,
        builds::crates_from_another_version_are_regenerated,
        cache::an_unchanged_workspace_rewrites_nothing,
        cache::only_the_edited_module_is_recompiled,
        cache::a_change_is_noticed_despite_its_size_and_time,
        cache::damage_is_repaired,
        cache::old_entries_are_collected,
        cache::two_builds_at_once_compile_once,
        cache::a_killed_build_leaves_nothing_broken,
        cache::a_full_disk_leaves_nothing_half_written,
        cache::clones_give_identical_bytes,
        cache::the_jobserver_gets_its_tokens_back,
        cross::a_build_script_gets_a_host_library["CROSS_RUST"],
        cross::one_library_serves_every_page_size["CROSS_RUST"],
        cross::the_example_runs_on_aarch64["CROSS_RUST"],
        cross::the_example_runs_on_a_baseline_x86_64["CROSS_RUST"],
        cross::the_example_links_for_macos["CROSS_RUST", "ZIG"],
        cross::a_missing_linker_is_reported["CROSS_RUST"],
        dependencies::a_path_dependency_brings_its_modules,
        dependencies::a_git_dependency_brings_its_modules,
        install::from_the_package["INSTALL"],
        install::from_git["INSTALL"],
        manifests::every_form_is_preserved,
        manifests::a_linked_manifest_keeps_its_link_and_mode,
        vendor::vendored_crates_build_and_package_without_the_tool,
    ]);
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
