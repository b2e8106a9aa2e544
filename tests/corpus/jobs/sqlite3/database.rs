use std::ffi::CStr;

use sqlite3::{Instance, Wasi};

const OK: i32 = 0;
const ROW: i32 = 100;
const READ_WRITE_CREATE: i32 = 6;

pub struct Database {
    sqlite: Instance<Wasi>,
    handle: i32,
}

impl Database {
    pub fn open(wasi: Wasi, name: &CStr) -> jobs::Result<Self> {
        let (mut sqlite, mut handle) = (Instance::new(wasi)?, 0);
        let status = sqlite.sqlite3_open_v2(name, &mut handle, READ_WRITE_CREATE, None)?;
        let mut database = Self { sqlite, handle };
        database.check(status).map(|()| database)
    }

    /// A line for each row, with `|` between its columns.
    pub fn query(&mut self, sql: &str) -> jobs::Result<String> {
        let (mut statement, mut rows) = (0, String::new());
        let status = self
            .sqlite
            .sqlite3_prepare_v2(self.handle, sql, &mut statement, None)?;
        self.check(status)?;
        while self.sqlite.sqlite3_step(statement)? == ROW {
            let mut columns = Vec::new();
            for column in 0..self.sqlite.sqlite3_column_count(statement)? {
                columns.push(
                    self.sqlite
                        .sqlite3_column_text(statement, column)?
                        .into_string()?,
                );
            }
            rows += &(columns.join("|") + "\n");
        }
        let status = self.sqlite.sqlite3_finalize(statement)?;
        self.check(status).map(|()| rows)
    }

    fn check(&mut self, status: i32) -> jobs::Result {
        match status {
            OK => Ok(()),
            _ => Err(self
                .sqlite
                .sqlite3_errmsg(self.handle)?
                .into_string()?
                .into()),
        }
    }
}
