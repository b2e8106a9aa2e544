mod database;

fn main() -> jobs::Result {
    let mut database = database::Database::open(sqlite3::Wasi::default(), c":memory:")?;
    for sql in include_str!("script.sql").lines() {
        print!("{}", database.query(sql)?);
    }
    Ok(())
}
