use bench_worker::{CALLS, INSTANCES, LIST_CALLS, serve_calls};
use guest::{Instance, Point};

fn main() {
    let mut it = Instance::new().unwrap();
    let points = bench_worker::points(|x, y, weight, visible| Point {
        x,
        y,
        weight,
        visible,
    });
    match &*std::env::args().nth(1).unwrap() {
        "component-numbers" => serve_calls(CALLS, |sum, i| it.add(sum, i).unwrap()),
        "component-string" => serve_calls(CALLS, |sum, _| {
            sum + it.echo(std::hint::black_box("hello, world")).unwrap().len() as i32
        }),
        "component-records" => serve_calls(LIST_CALLS, |sum, _| sum.wrapping_add(it.total(&points).unwrap())),
        _ => serve_calls(INSTANCES, |sum, i| {
            Instance::new().unwrap().add(sum, i).unwrap()
        }),
    }
}
