//! The one list of scenarios, for this program and for the test that starts it.

/// Hands `$then` each scenario with the bounds modes that it is for, the machines that can run it,
/// and how it must end.
macro_rules! scenarios {
    ($then:ident) => {
        $then! {
            backtraces::name_each_frame: Both, Any, PrintsOffsets;
            backtraces::cross_the_host_and_stay_short: Both, Any, Succeeds;
            backtraces::show_an_outlined_loop_as_its_function: Both, Any, Succeeds;
            backtraces::abort_in_a_host_function: Both, Native, IsUnwoundByGdb;
            backtraces::spin_in_a_guest: Guard, Native, IsUnwoundByPerf;
            exceptions::ten_million_throws_take_constant_memory: Guard, Native, Succeeds;
            exceptions::live_ones_survive_collection: Both, Any, Succeeds;
            exceptions::hoarding_them_is_a_trap: Guard, Native, Succeeds;
            exceptions::a_host_throws_fails_and_panics: Both, Any, Succeeds;
            instances::images_are_copied_on_write: Both, Native, Succeeds;
            instances::a_reused_reservation_keeps_nothing: Guard, Native, Succeeds;
            instances::a_sparse_image_is_copied: Guard, Native, Succeeds;
            instances::a_file_size_limit_does_no_harm: Guard, Native, Succeeds;
            instances::reset_starts_over: Both, Any, Succeeds;
            instances::ten_thousand_live_at_once: Both, Native, Succeeds;
            instances::soak: Both, Native, Succeeds;
            interruption::a_handle_stops_every_endless_call: Both, Any, Succeeds;
            interruption::a_handle_stops_a_bulk_operation_midway: Both, Any, Succeeds;
            interruption::a_deadline_holds_until_it_is_changed: Both, Any, Succeeds;
            interruption::a_request_is_used_up_once: Both, Any, Succeeds;
            limits::cap_memory_and_tables: Both, Any, Succeeds;
            limits::count_an_instances_items_together: Both, Any, Succeeds;
            limits::too_large_is_an_error: Both, Any, Succeeds;
            limits::explicit_bounds_run_in_a_small_address_space: Explicit, Native, Succeeds;
            limits::a_failed_reservation_names_the_setting: Guard, Native, Succeeds;
            signals::every_trap_leaves_the_instance_usable: Both, Any, Succeeds;
            signals::explicit_bounds_use_none: Explicit, Any, Succeeds;
            signals::others_reach_the_previous_handler: Guard, Any, Succeeds;
            signals::a_one_shot_handler_runs_once: Guard, Any, Segfaults;
            signals::a_hosts_fault_in_a_guard_is_no_trap: Guard, Any, Segfaults;
            signals::a_foreign_thread_gets_an_alternate_stack: Guard, Any, Succeeds;
            signals::a_second_runtime_coexists: Guard, Any, Succeeds;
            signals::rust_reports_its_own_overflow: Guard, Any, OverflowsInRust;
            signals::rust_reports_an_overflow_in_a_host_function: Guard, Any, OverflowsInRust;
            stack::recursion_traps_on_any_thread: Both, Any, Succeeds;
            stack::recursion_traps_through_the_host: Both, Any, Succeeds;
            stack::recursion_traps_on_a_coroutine: Both, Any, Succeeds;
            stack::host_functions_have_room: Both, Any, Succeeds;
            stack::the_limit_bounds_the_depth: Both, Any, Succeeds;
            stack::tail_calls_take_none: Both, Any, Succeeds;
            stack::a_reset_that_panics_leaves_the_limit_right: Both, Any, Succeeds;
            threads::eight_share_a_counter: Both, Any, Succeeds;
        }
    };
}
