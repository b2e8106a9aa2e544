#[path = "../sqlite3/database.rs"]
mod database;

use database::Database;
use sqlite3::Wasi;

const FILL: &str = "CREATE TABLE t AS WITH RECURSIVE c(i) AS \
    (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 20000) SELECT i FROM c";

fn main() -> jobs::Result {
    let writable = Wasi::builder().writable_dir(".", "/data").build()?;
    let mut first = Database::open(writable, c"/data/test.db")?;
    for sql in [
        FILL,
        "DELETE FROM t WHERE i > 100",
        "PRAGMA temp_store = MEMORY",
        "VACUUM",
    ] {
        first.query(sql)?;
    }
    println!("{} bytes", std::fs::metadata("test.db")?.len());

    let read_only = || Wasi::builder().dir(".", "/data").build();
    let mut second = Database::open(read_only()?, c"/data/test.db")?;
    print!("{}", second.query("SELECT count(*), sum(i) FROM t")?);
    print!("{}", second.query("PRAGMA integrity_check")?);
    print!(
        "{}",
        second.query("SELECT datetime(951782400, 'unixepoch', 'localtime')")?
    );
    println!("{}", second.query("DELETE FROM t").unwrap_err());
    println!(
        "{}",
        Database::open(read_only()?, c"/test.db").err().unwrap()
    );
    Ok(())
}
