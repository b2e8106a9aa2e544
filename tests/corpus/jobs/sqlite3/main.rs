mod database;

fn main() -> jobs::Result {
    let mut database = database::Database::open(sqlite3::Wasi::default(), c":memory:")?;
    for sql in include_str!("script.sql").lines() {
        print!("{}", database.query(sql)?);
    }

    let wasi = sqlite3::Wasi::builder()
        .max_temporary_bytes(1 << 20)
        .build()?;
    let mut scratch = database::Database::open(wasi, c"/tmp/scratch.db")?;
    scratch.query("CREATE TABLE t AS SELECT randomblob(300000) AS bytes")?;
    let full = scratch.query("INSERT INTO t VALUES (randomblob(900000))");
    assert_eq!(full.unwrap_err().to_string(), "database or disk is full");
    assert_eq!(scratch.query("PRAGMA integrity_check")?, "ok\n");
    assert_eq!(scratch.query("SELECT length(bytes) FROM t")?, "300000\n");
    Ok(())
}
