// Gives a module that wasm2c translated the three functions that worker.c calls.
#include "guest.h"

static w2c_guest instance;

void prepare(uint32_t seed) {
    wasm_rt_init();
    wasm2c_guest_instantiate(&instance);
    w2c_guest_0x5Finitialize(&instance);
    w2c_guest_prepare(&instance, seed);
}

void run(void) { w2c_guest_run(&instance); }

uint64_t checksum(void) { return w2c_guest_checksum(&instance); }
