// The part of pthreads that ggml's pool uses, on wasi-threads, since Zig's C library has none.
// That library takes no locks, so a thread must not allocate. The kernels of a Llama model do not.
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

// The first word of a mutex says whether it is held. That of a condition counts its broadcasts.
#define WORD(object) ((atomic_int *)(object))

static void wait_while(atomic_int *word, int value) {
    __builtin_wasm_memory_atomic_wait32((int *)word, value, -1);
}

static void wake_all(atomic_int *word) { __builtin_wasm_memory_atomic_notify((int *)word, -1); }

int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *unused) { return *WORD(mutex) = 0; }
int pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *unused) { return *WORD(condition) = 0; }
int pthread_mutex_destroy(pthread_mutex_t *mutex) { return 0; }
int pthread_cond_destroy(pthread_cond_t *condition) { return 0; }

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    while (atomic_exchange(WORD(mutex), 1)) wait_while(WORD(mutex), 1);
    return 0;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    *WORD(mutex) = 0;
    wake_all(WORD(mutex));
    return 0;
}

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
    int broadcasts = *WORD(condition);
    pthread_mutex_unlock(mutex);
    wait_while(WORD(condition), broadcasts);
    return pthread_mutex_lock(mutex);
}

int pthread_cond_broadcast(pthread_cond_t *condition) {
    ++*WORD(condition);
    wake_all(WORD(condition));
    return 0;
}

struct thread {
    char *stack_top;
    void *(*work)(void *);
    void *argument;
    atomic_int finished;
    _Alignas(64) char stack[1 << 20];
    char locals[];
};

int pthread_join(pthread_t handle, void **unused) {
    struct thread *thread = (struct thread *)handle;
    while (!thread->finished) wait_while(&thread->finished, 0);
    free(thread);
    return 0;
}

#ifdef SHARED_MEMORY
__attribute__((import_module("wasi"), import_name("thread-spawn"))) int32_t spawn(struct thread *);
void __wasm_init_tls(void *);

int pthread_create(pthread_t *handle, const pthread_attr_t *unused, void *(*work)(void *), void *argument) {
    struct thread *thread;
    if (posix_memalign((void **)&thread, 64, sizeof *thread + __builtin_wasm_tls_size())) return EAGAIN;
    thread->stack_top = thread->stack + sizeof thread->stack;
    thread->work = work;
    thread->argument = argument;
    thread->finished = 0;
    *handle = (pthread_t)thread;
    if (spawn(thread) > 0) return 0;
    free(thread);
    return EAGAIN;
}

// A new instance starts with the first thread's stack pointer, so this must need no frame.
__attribute__((export_name("wasi_thread_start"))) void start(int32_t id, struct thread *thread) {
    __asm__ volatile(".globaltype __stack_pointer, i32\n local.get %0\n global.set __stack_pointer"
                     : : "r"(thread->stack_top) : "memory");
    __wasm_init_tls(thread->locals);
    thread->work(thread->argument);
    thread->finished = 1;
    wake_all(&thread->finished);
}
#else
int pthread_create(pthread_t *handle, const pthread_attr_t *unused, void *(*work)(void *), void *argument) {
    return EAGAIN;
}
#endif
