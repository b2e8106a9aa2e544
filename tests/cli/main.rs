//! Drives `cargo wasm-native` as a user does, in scratch workspaces.
//!
//! - `CROSS_RUST=DIR` adds the cross builds. `DIR/bin` holds a Cargo and a rustc with the aarch64
//!   standard libraries; `aarch64-linux-gnu-gcc` and qemu-user must be installed.
//! - `ZIG=PROGRAM`, with `CROSS_RUST`, adds linking for macOS.
//! - `C_GUESTS=1` adds building guests from source, which takes a Clang for WASI.
//! - `INSTALL=1` adds installing the tool from its package and from Git.
//! - `CORPUS=DIR`, the downloaded modules, adds running one of them with `exec`.
//! - `WASI_TESTSUITE=DIR`, a checkout of that suite with its built programs, adds all of those.
//! - `WINDOWS_HOST=DIR`, with `CROSS_RUST`, tests the tool for Windows instead, under Wine.
//! - `SNAPSHOTS=overwrite` updates the files in `cases/`.

mod builds;
mod cache;
mod components;
mod config;
mod cross;
#[path = "../cross/mod.rs"]
mod cross_tools;
mod dependencies;
mod downloads;
mod exec;
mod install;
mod layouts;
mod manifests;
mod profile;
mod scratch;
mod snapshots;
mod sources;
mod vendor;
mod wasi_testsuite;
mod windows;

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
        builds::the_readme_reaches_a_first_call,
        builds::plain_cargo_follows_the_module,
        builds::a_fresh_clone_builds_from_any_folder,
        builds::cargo_checks_without_the_tool,
        builds::crates_from_another_version_are_regenerated,
        cache::an_unchanged_workspace_rewrites_nothing,
        cache::only_the_edited_module_is_recompiled,
        cache::a_change_is_noticed_despite_its_size_and_time,
        cache::damage_is_repaired,
        cache::only_the_edited_function_is_recompiled,
        cache::old_entries_are_collected,
        cache::two_builds_at_once_compile_once,
        cache::a_killed_build_leaves_nothing_broken,
        cache::a_full_disk_leaves_nothing_half_written,
        cache::clones_give_identical_bytes,
        cache::the_jobserver_gets_its_tokens_back,
        components::one_is_profiled_and_vendored,
        components::a_command_runs_with_its_grants,
        components::one_runs_on_aarch64["CROSS_RUST"],
        config::settings_that_we_do_not_need_never_stop_us,
        config::layers_override_each_other_as_for_cargo,
        config::flags_for_a_cfg_choose_the_variants,
        config::an_included_linker_is_used["CROSS_RUST"],
        cross::a_build_script_gets_a_host_library["CROSS_RUST"],
        cross::one_library_serves_every_page_size["CROSS_RUST"],
        cross::the_example_runs_on_aarch64["CROSS_RUST"],
        cross::the_example_runs_on_a_baseline_x86_64["CROSS_RUST"],
        cross::the_example_links_for_macos["CROSS_RUST", "ZIG"],
        cross::the_example_runs_on_windows["CROSS_RUST"],
        cross::a_library_links_for_android_and_ios["CROSS_RUST"],
        cross::a_missing_linker_is_reported["CROSS_RUST"],
        dependencies::a_path_dependency_brings_its_modules,
        dependencies::a_git_dependency_brings_its_modules,
        dependencies::a_git_dependency_builds_after_cargo_vendor,
        downloads::archives::a_bad_archive_leaves_nothing_behind,
        downloads::archives::a_bad_transfer_leaves_nothing_behind,
        downloads::commands::a_package_is_added_built_vendored_and_removed,
        downloads::commands::add_finds_pins_and_changes_the_version,
        downloads::commands::the_network_is_used_once_and_never_offline,
        downloads::commands::a_hash_pins_the_download_or_its_module,
        downloads::commands::a_url_is_pinned_by_its_hash,
        downloads::contents::builds_for_several_loaders_are_one_module,
        downloads::contents::a_module_is_found_inside_javascript,
        downloads::contents::the_likeliest_script_is_taken_for_the_glue,
        downloads::settings::the_nearest_setting_chooses_the_registry,
        downloads::settings::a_token_reaches_only_its_own_host,
        downloads::settings::no_message_shows_a_secret,
        downloads::settings::certificates_are_checked_and_presented,
        downloads::settings::a_proxy_carries_requests_without_seeing_the_token,
        exec::a_command_gets_what_its_flags_grant,
        exec::a_command_stays_inside_its_directories,
        exec::a_cached_command_needs_no_compiler,
        exec::a_trap_is_reported_with_its_backtrace,
        exec::threads_share_a_memory_and_end_together,
        exec::an_executable_stands_alone,
        exec::a_link_that_an_older_release_left_is_not_written_through,
        exec::an_executable_runs_on_aarch64["CROSS_RUST"],
        exec::mistakes_are_refused_before_compiling,
        exec::a_flag_that_may_be_the_guests_is_refused,
        exec::a_closed_pipe_ends_the_command,
        exec::the_guests_own_project_does_not_get_in_the_way,
        exec::the_wasi_before_preview_1_is_built_in,
        exec::an_emscripten_command_runs_too,
        exec::the_cache_is_the_users_and_can_be_emptied,
        exec::a_published_command_gives_its_expected_output["CORPUS"],
        exec::generated_crates_serve_commands_reactors_and_threads,
        install::from_the_package["INSTALL"],
        install::from_git["INSTALL"],
        layouts::checkouts_that_share_a_target_folder_get_their_own_libraries,
        layouts::the_target_folder_holds_only_files_and_folders,
        layouts::a_member_can_make_the_module_of_another,
        layouts::a_member_may_be_a_link_to_a_folder_elsewhere,
        layouts::a_module_stands_for_its_package,
        layouts::a_module_behind_a_patch_is_never_stale,
        manifests::every_form_is_preserved,
        manifests::a_linked_manifest_keeps_its_link_and_mode,
        profile::a_profile_is_saved_used_and_outdated,
        profile::plain_cargo_follows_a_profile_that_the_tool_has_seen,
        sources::plain_cargo_follows_c_and_its_header["C_GUESTS"],
        sources::only_what_has_changed_is_compiled["C_GUESTS"],
        sources::a_vendored_guest_needs_no_clang["C_GUESTS"],
        sources::a_guest_that_is_not_needed_is_skipped,
        sources::a_header_describes_a_prebuilt_module["C_GUESTS"],
        sources::a_debugger_stops_at_a_line_of_c["C_GUESTS"],
        sources::the_example_follows_its_rust_guest["C_GUESTS", "CROSS_RUST"],
        vendor::crates_of_another_release_build_as_they_are,
        vendor::a_published_wrapper_can_be_patched_and_names_its_targets,
        vendor::vendored_crates_build_and_package_without_the_tool,
        windows::ctrl_c_and_the_status_are_the_commands["WINDOWS_HOST"],
        windows::a_file_that_is_held_open_changes_nothing["WINDOWS_HOST"],
        windows::any_spelling_of_a_path_will_do["WINDOWS_HOST"],
        windows::a_module_may_lie_on_another_drive["WINDOWS_HOST"],
        windows::a_module_is_not_named_after_a_device["WINDOWS_HOST"],
        windows::both_systems_generate_the_same["WINDOWS_HOST"],
    ]);
    #[cfg(target_os = "linux")]
    trials.extend(trials![cache::an_unchanged_module_is_not_read]);
    let is_out_of_reach = |name: &str| match cross_tools::windows_host() {
        Some(_) => windows::OUT_OF_REACH.iter().any(|it| name.contains(it)),
        // They are written for a POSIX shell and its tools.
        None => cfg!(windows),
    };
    let trials = trials
        .into_iter()
        .map(|it| match is_out_of_reach(it.name()) {
            true => it.with_ignored_flag(true),
            false => it,
        });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
