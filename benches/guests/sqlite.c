// SQLite in memory: inserts, indexes, joins, grouping, sorting, text search and updates.
#include <string.h>

#include "driver.h"
#include "sqlite3.h"

enum { CUSTOMERS = 300, ORDERS = 2000, NOTE = 32 };

static unsigned char text[1 << 16];
static uint32_t input_seed;
static uint64_t hash;

// A database in memory opens no file, but SQLite still asks for a file system.
static int no_randomness(sqlite3_vfs *vfs, int size, char *bytes) {
    memset(bytes, 0, size);
    return size;
}

int sqlite3_os_init(void) {
    static sqlite3_vfs vfs = {
        .iVersion = 1, .mxPathname = 512, .zName = "none", .xRandomness = no_randomness};
    return sqlite3_vfs_register(&vfs, 1);
}

int sqlite3_os_end(void) { return SQLITE_OK; }

static int hash_row(void *unused, int columns, char **values, char **names) {
    for (int i = 0; i < columns; i++) {
        if (values[i]) hash = hash_bytes(hash, values[i], strlen(values[i]));
    }
    return 0;
}

static void execute(sqlite3 *db, const char *sql) {
    REQUIRE(sqlite3_exec(db, sql, hash_row, NULL, NULL) == SQLITE_OK);
}

// The statement takes two numbers, below `first` and `second`, and a text.
static void insert(sqlite3 *db, const char *sql, int rows, int first, int second) {
    sqlite3_stmt *statement;
    REQUIRE(sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK);
    for (int i = 0; i < rows; i++) {
        sqlite3_bind_int(statement, 1, 1 + next_random() % first);
        sqlite3_bind_int(statement, 2, 1 + next_random() % second);
        const char *note = (char *)text + next_random() % (sizeof text - NOTE);
        sqlite3_bind_text(statement, 3, note, NOTE, SQLITE_STATIC);
        REQUIRE(sqlite3_step(statement) == SQLITE_DONE);
        sqlite3_reset(statement);
    }
    sqlite3_finalize(statement);
}

void prepare(uint32_t seed) {
    seed_random(input_seed = seed);
    fill_text(text, sizeof text);
}

void run(void) {
    seed_random(input_seed);
    hash = 0;
    sqlite3 *db;
    REQUIRE(sqlite3_open(":memory:", &db) == SQLITE_OK);
    execute(db, "CREATE TABLE customer(id INTEGER PRIMARY KEY, region INT, age INT, name TEXT);"
                "CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INT, cents INT, note TEXT);"
                "CREATE INDEX sale_customer ON sale(customer);"
                "BEGIN");
    insert(db, "INSERT INTO customer VALUES(NULL, ?, ?, ?)", CUSTOMERS, 20, 90);
    insert(db, "INSERT INTO sale VALUES(NULL, ?, ?, ?)", ORDERS, CUSTOMERS, 100000);
    execute(db, "COMMIT;"
                "CREATE INDEX sale_note ON sale(note);"
                "SELECT region, count(*), sum(cents), max(note) FROM sale JOIN customer"
                "  ON customer.id = customer GROUP BY region ORDER BY 3 DESC, 1;"
                "SELECT id, cents FROM sale WHERE note LIKE '%te%a%' ORDER BY cents, id LIMIT 50;"
                "SELECT name FROM customer WHERE age * 4000 <"
                "  (SELECT sum(cents) FROM sale WHERE customer = customer.id) ORDER BY 1 LIMIT 50;"
                "UPDATE sale SET cents = cents * 2, note = upper(note) WHERE id % 5 = 0;"
                "DELETE FROM sale WHERE cents % 7 = 0;"
                "SELECT count(DISTINCT substr(note, 1, 3)), sum(cents) FROM sale");
    sqlite3_close(db);
}

uint64_t checksum(void) { return hash; }
