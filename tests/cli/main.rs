//! Drives `cargo wasm-native` as a user does, in scratch workspaces.
//!
//! - `CROSS_RUST=DIR` adds the cross builds. `DIR/bin` holds a Cargo and a rustc with the aarch64
//!   standard libraries; `aarch64-linux-gnu-gcc` and qemu-user must be installed.
//! - `ZIG=PROGRAM`, with `CROSS_RUST`, adds linking for macOS.
//! - `INSTALL=1` adds installing the tool from its package and from Git.
//! - `CORPUS=DIR`, the downloaded modules, adds running one of them with `exec`.
//! - `WASI_TESTSUITE=DIR`, a checkout of that suite with its built programs, adds all of those.
//! - `SNAPSHOTS=overwrite` updates the files in `cases/`.

mod builds;
mod cache;
mod cross;
mod dependencies;
mod exec;
mod install;
mod manifests;
mod profile;
mod scratch;
mod snapshots;
mod vendor;
mod wasi_testsuite;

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
    trials.extend(wasi_testsuite::trials());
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
        exec::a_command_gets_what_its_flags_grant,
        exec::a_command_stays_inside_its_directories,
        exec::a_cached_command_needs_no_compiler,
        exec::a_trap_is_reported_with_its_backtrace,
        exec::threads_share_a_memory_and_end_together,
        exec::an_executable_stands_alone,
        exec::an_executable_runs_on_aarch64["CROSS_RUST"],
        exec::mistakes_are_refused_before_compiling,
        exec::the_cache_is_the_users_and_can_be_emptied,
        exec::a_published_command_gives_its_expected_output["CORPUS"],
        exec::generated_crates_serve_commands_reactors_and_threads,
        install::from_the_package["INSTALL"],
        install::from_git["INSTALL"],
        manifests::every_form_is_preserved,
        manifests::a_linked_manifest_keeps_its_link_and_mode,
        profile::a_profile_is_saved_used_and_outdated,
        profile::plain_cargo_notices_a_profile_that_appears,
        vendor::crates_of_another_release_build_as_they_are,
        vendor::vendored_crates_build_and_package_without_the_tool,
    ]);
    #[cfg(target_os = "linux")]
    trials.extend(trials![cache::an_unchanged_module_is_not_read]);
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
