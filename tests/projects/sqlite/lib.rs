//! SQLite, with nothing but its declaration and safe Rust.

#![cfg(test)]

use sqlite::*;

#[test]
fn rows_reach_a_closure_through_a_function_of_ours() -> Result<(), Box<dyn std::error::Error>> {
    let mut sqlite = Instance::new(Wasi::builder().build()?)?;
    let mut db = Ptr::NULL;
    assert_eq!(sqlite.sqlite3_open(":memory:", &mut db)?, SQLITE_OK);

    let cube = Closures::keep::<Sqlite3CreateFunctionXFunc>(&mut sqlite, |cx, (call, _, args)| {
        let number = cx.sqlite3_value_int64(args.read(cx)?)?;
        cx.sqlite3_result_int64(call, number.pow(3))
    });
    let (no_data, no_step, no_end) = (Ptr::NULL, FnPtr::NULL, FnPtr::NULL);
    sqlite.sqlite3_create_function(db, "cube", 1, SQLITE_UTF8, no_data, cube, no_step, no_end)?;

    let sql = "create table t(n); insert into t values (2), (3); select cube(n) from t";
    let mut rows = Vec::new();
    let status = sqlite.sqlite3_exec_with(
        db,
        sql,
        |cx, (_, _, values, _)| {
            rows.push(values.read(cx)?.read_string(cx)?);
            Ok(0)
        },
        Ptr::NULL,
        Ptr::NULL,
    )?;
    assert_eq!((status, rows), (SQLITE_OK, vec!["8".into(), "27".into()]));
    assert_eq!(sqlite.sqlite3_close(db)?, SQLITE_OK);
    Ok(())
}
