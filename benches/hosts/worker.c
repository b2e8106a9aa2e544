// The worker's side of the protocol (see worker/src/lib.rs), for native and wasm2c programs.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void prepare(uint32_t seed);
void run(void);
uint64_t checksum(void);

static uint64_t thread_nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

int main(int argc, char **argv) {
    prepare(strtoul(argv[argc - 1], NULL, 10));
    do {
        uint64_t start = thread_nanoseconds();
        run();
        uint64_t time = thread_nanoseconds() - start;
        printf("%" PRIu64 " %" PRIu64 "\n", time, checksum());
        fflush(stdout);
    } while (getchar() != EOF);
}
