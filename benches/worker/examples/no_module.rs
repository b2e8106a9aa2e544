//! The program of `hosts/call_in.rs` without its module, to measure what the runtime adds.

fn main() {
    bench_worker::serve_calls(bench_worker::CALLS, i32::wrapping_add);
}
