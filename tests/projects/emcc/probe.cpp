// Uses the parts of Emscripten's C and C++ libraries that call the host, and prints what it sees.
// Under Emscripten's own JavaScript, with TZ=UTC, it prints expected.txt.

#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <exception>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include <dirent.h>
#include <emscripten.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct Left { long long padding = 1; virtual ~Left() = default; };
struct Right { int value = 42; virtual ~Right() = default; };
struct Both : Left, Right { ~Both() override { puts("exception destroyed"); } };
struct Cleanup { ~Cleanup() { printf("cleanup with %d uncaught\n", std::uncaught_exceptions()); } };

[[gnu::noinline]] static long long doubled(long long number) {
    if (number < 0) throw number;
    return number * 2;
}

static void exceptions() {
    try {
        try {
            Cleanup cleanup;
            throw Both();
        } catch (const std::exception &) {
            puts("wrong clause");
        } catch (Right &right) {
            printf("base has %d\n", right.value++);
            throw;
        }
    } catch (Both &both) {
        printf("rethrown has %d\n", both.value);
    }
    std::exception_ptr kept;
    try { throw Both(); } catch (...) { kept = std::current_exception(); }
    try { std::rethrow_exception(kept); } catch (Right &) { puts("caught what was kept"); }
    puts("releasing it");
    kept = nullptr;
    try { throw "a pointer"; } catch (const char *text) { puts(text); }
    try { (void)std::vector<int>().at(1); } catch (const std::logic_error &) { puts("out of range"); }
    volatile long long large = 1LL << 40;
    try { doubled(-doubled(large)); } catch (long long number) { printf("%lld\n", number); }
}

static jmp_buf target;

[[gnu::noinline]] static void jump(int value) { longjmp(target, value); }

static void jumps() {
    int value = setjmp(target);
    if (value < 3) jump(value + 1);
    printf("jumped %d times\n", value);
}

static void dates() {
    tm date = {.tm_mday = 0, .tm_mon = 14, .tm_year = 299};
    time_t seconds = mktime(&date);
    char text[64];
    strftime(text, sizeof text, "%c %j", localtime(&seconds));
    printf("%lld is %s, day %d\n", (long long)seconds, text, date.tm_wday);
}

static void list(DIR *directory) {
    std::set<std::string> names;
    while (dirent *entry = readdir(directory))
        names.insert(entry->d_name + (':' + std::to_string(entry->d_type)));
    for (const auto &name : names) printf("%s ", name.c_str());
    puts("in all");
}

static void files() {
    char text[64] = {};
    mkdir("/work", 0777);
    chdir("work");
    puts(getcwd(text, sizeof text));
    int fd = open("a", O_RDWR | O_CREAT, 0644);
    pwrite(fd, "hello", 5, 2);
    ftruncate(fd, 6);
    char *mapped = (char *)mmap(nullptr, 6, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    memcpy(mapped, "s-", 2);
    munmap(mapped, 6);
    printf("%.*s\n", (int)pread(dup(fd), text, sizeof text, 0), text);
    flock lock = {.l_type = F_WRLCK};
    printf("lock %d\n", fcntl(fd, F_SETLK, &lock));

    symlink("a", "b");
    timespec times[] = {{1000, 0}, {5000000000, 0}};
    utimensat(AT_FDCWD, "a", times, 0);
    struct stat file, link;
    stat("b", &file);
    lstat("b", &link);
    printf("%o %lld %lld %d\n", file.st_mode, (long long)file.st_size, (long long)file.st_mtime,
           S_ISLNK(link.st_mode));

    DIR *directory = opendir(".");
    list(directory);
    rewinddir(directory);
    list(directory);
    closedir(directory);
    rename("a", "c");
    puts(fopen("b", "r") ? "opened" : strerror(errno));
    chdir("..");
    puts(rmdir("work") ? strerror(errno) : "removed");
}

extern "C" EMSCRIPTEN_KEEPALIVE void probe() {
    exceptions();
    jumps();
    dates();
    files();
    std::vector<char> large(64 << 20, 1), copy = large;
    printf("copied %zu bytes\n", strnlen(copy.data(), copy.size()));
    fflush(stdout);
}
