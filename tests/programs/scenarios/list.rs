//! The one list of scenarios, for this program and for the test that starts it.

/// Hands `$then` each scenario with the bounds modes that it is for, the machines that can run it,
/// and how it must end.
macro_rules! scenarios {
    ($then:ident) => {
        $then! {
            allocator::a_stop_waits_for_it: Both, Any, Succeeds;
            allocator::a_stop_leaks_no_copy: Both, Any, Succeeds;
            allocator::a_request_during_the_clean_up_is_kept: Guard, Any, Succeeds;
            allocator::an_endless_one_is_cut_and_reported: Both, Any, Succeeds;
            allocator::a_request_bounds_the_clean_up_too: Guard, Any, Succeeds;
            allocator::it_is_not_entered_without_stack: Guard, Any, Succeeds;
            allocator::wasi_libcs_survives_random_deadlines: Guard, WithWasiClang, Succeeds;
            backtraces::name_each_frame: Both, Any, PrintsOffsets;
            backtraces::cross_the_host_and_stay_short: Both, Any, Succeeds;
            backtraces::show_an_outlined_loop_as_its_function: Both, Any, Succeeds;
            backtraces::abort_in_a_host_function: Both, Glibc, IsUnwoundByGdb;
            backtraces::spin_in_a_guest: Guard, Glibc, IsUnwoundByPerf;
            coroutines::recursion_traps_on_a_coroutine: Both, Unix, Succeeds;
            coroutines::a_coroutine_with_stated_bounds_is_used_fully: Both, Unix, Succeeds;
            exceptions::ten_million_throws_take_constant_memory: Guard, Native, Succeeds;
            exceptions::live_ones_survive_collection: Both, Any, Succeeds;
            exceptions::hoarding_them_is_a_trap: Guard, Native, Succeeds;
            exceptions::a_host_throws_fails_and_panics: Both, Any, Succeeds;
            faults::every_trap_leaves_the_instance_usable: Both, Any, Succeeds;
            faults::a_hosts_fault_in_a_guard_is_no_trap: Guard, Any, Segfaults;
            faults::a_second_runtime_coexists: Guard, Any, Succeeds;
            faults::rust_reports_its_own_overflow: Guard, Any, OverflowsInRust;
            faults::rust_reports_an_overflow_in_a_host_function: Guard, Any, OverflowsInRust;
            forking::deadlines_hold_in_a_child: Both, Linux, Succeeds;
            forking::a_call_that_forks_keeps_its_deadline: Both, Linux, Succeeds;
            forking::a_child_without_threads_stops_at_once: Guard, Linux, Succeeds;
            forking::no_lock_stays_held: Guard, Linux, Succeeds;
            forking::a_daemon_closes_files_and_resets_signals: Both, Linux, Succeeds;
            instances::images_are_copied_on_write: Both, Linux, Succeeds;
            instances::a_reused_reservation_keeps_nothing: Guard, Native, Succeeds;
            instances::a_sparse_image_is_copied: Guard, Linux, Succeeds;
            instances::a_file_size_limit_does_no_harm: Guard, Linux, Succeeds;
            instances::growing_to_the_limit_takes_little: Both, Native, Succeeds;
            instances::reset_starts_over: Both, Any, Succeeds;
            instances::ten_thousand_live_at_once: Both, Native, Succeeds;
            instances::soak: Both, Native, Succeeds;
            interruption::a_handle_stops_every_endless_call: Both, Any, Succeeds;
            interruption::a_handle_stops_a_bulk_operation_midway: Both, Any, Succeeds;
            interruption::a_deadline_holds_until_it_is_changed: Both, Any, Succeeds;
            interruption::a_request_is_used_up_once: Both, Any, Succeeds;
            interruption::a_reset_forgets_a_request: Both, Any, Succeeds;
            interruption::a_reset_leaves_the_old_threads_behind: Guard, Any, Succeeds;
            interruption::a_scope_stops_only_its_own_calls: Both, Any, Succeeds;
            interruption::a_scope_in_a_host_function_spares_its_caller: Both, Any, Succeeds;
            interruption::the_timer_takes_no_signal: Guard, Linux, Succeeds;
            limits::a_trap_names_the_one_that_refused: Both, Any, Succeeds;
            limits::cap_memory_and_tables: Both, Any, Succeeds;
            limits::count_an_instances_items_together: Both, Any, Succeeds;
            limits::too_large_is_an_error: Both, Any, Succeeds;
            limits::explicit_bounds_run_in_a_small_address_space: Explicit, Linux, Succeeds;
            limits::a_failed_reservation_names_the_setting: Guard, Linux, Succeeds;
            segment::the_hosts_survives: Guard, X86_64, Succeeds;
            segment::system_calls_do_as_well: Guard, X86_64, Succeeds;
            signals::explicit_bounds_use_none: Explicit, Unix, Succeeds;
            signals::others_reach_the_previous_handler: Guard, Unix, Succeeds;
            signals::a_one_shot_handler_runs_once: Guard, Unix, Segfaults;
            signals::a_foreign_thread_gets_an_alternate_stack: Guard, Unix, Succeeds;
            stack::recursion_traps_on_any_thread: Both, Any, Succeeds;
            stack::recursion_traps_through_the_host: Both, Any, Succeeds;
            stack::host_functions_have_room: Both, Any, Succeeds;
            stack::the_limit_bounds_the_depth: Both, Any, Succeeds;
            stack::tail_calls_take_none: Both, Any, Succeeds;
            stack::a_reset_that_panics_leaves_the_limit_right: Both, Any, Succeeds;
            threads::eight_share_a_counter: Both, Any, Succeeds;
            unloading::handlers_survive_it: Guard, Linux, Succeeds;
            unloading::the_timer_survives_it: Both, Native, Succeeds;
            unloading::explicit_bounds_leave_nothing_behind: Explicit, Glibc, Succeeds;
            windows::other_exceptions_reach_the_next_handler: Guard, Windows, Succeeds;
            windows::explicit_bounds_raise_no_exception: Explicit, Windows, Succeeds;
            windows::the_handler_survives_unloading: Guard, Windows, Succeeds;
            windows::the_hosts_registers_survive: Both, Windows, Succeeds;
            windows::the_stack_is_touched_page_by_page: Both, Windows, Succeeds;
            windows::guests_run_on_fibers: Both, Windows, Succeeds;
            windows::a_coroutine_is_not_taken_for_its_thread: Both, Windows, Succeeds;
            windows::the_system_unwinds_through_guests: Both, Windows, Succeeds;
        }
    };
}
