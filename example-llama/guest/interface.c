// The few calls that a host needs to generate text. Each token is the likeliest one.
#include <stdio.h>
#include <stdlib.h>

#include "ggml-cpu.h"
#include "llama.h"

#ifdef __wasm__
#define EXPORT(name) __attribute__((export_name(#name))) name
#else
#define EXPORT(name) name
#endif

enum { CONTEXT = 1024, FAILED = -1 };

static struct llama_context *context;
static const struct llama_vocab *vocabulary;

static void log_errors(enum ggml_log_level level, const char *text, void *unused) {
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

bool EXPORT(load)(const char *path, int32_t threads) {
    llama_log_set(log_errors, NULL);
    llama_backend_init();
    struct llama_model_params from_file = llama_model_default_params();
    from_file.load_mode = LLAMA_LOAD_MODE_NONE;
    struct llama_model *model = llama_model_load_from_file(path, from_file);
    if (!model) return false;
    vocabulary = llama_model_get_vocab(model);

    struct llama_context_params settings = llama_context_default_params();
    settings.n_ctx = settings.n_batch = CONTEXT;
    settings.n_threads = settings.n_threads_batch = threads;
    context = llama_init_from_model(model, settings);
    if (!context) return false;
    // Without a pool, ggml would start its threads again for every token.
    struct ggml_threadpool_params pool = ggml_threadpool_params_default(threads);
    llama_attach_threadpool(context, ggml_threadpool_new(&pool), NULL);
    return true;
}

static llama_token predict(llama_token *tokens, int32_t count) {
    if (llama_decode(context, llama_batch_get_one(tokens, count)) != 0) return FAILED;
    const float *logits = llama_get_logits_ith(context, -1);
    llama_token best = 0;
    float highest = logits[0];
    for (llama_token token = 1, end = llama_vocab_n_tokens(vocabulary); token < end; token++) {
        if (logits[token] > highest) highest = logits[best = token];
    }
    return best;
}

// Appends text to the context. Gives the token that follows, or FAILED if there is no room.
llama_token EXPORT(feed_text)(const char *text, int32_t length) {
    llama_token tokens[CONTEXT];
    int32_t count = llama_tokenize(vocabulary, text, length, tokens, CONTEXT, false, true);
    return count > 0 ? predict(tokens, count) : FAILED;
}

// The same for one token.
llama_token EXPORT(feed_token)(llama_token token) { return predict(&token, 1); }

// How many tokens the context holds.
int32_t EXPORT(position)(void) { return llama_memory_seq_pos_max(llama_get_memory(context), 0) + 1; }

bool EXPORT(is_end)(llama_token token) { return llama_vocab_is_eog(vocabulary, token); }

// A token's bytes, which may be only part of a character. They last until the next call.
const char *EXPORT(piece)(llama_token token) {
    static char bytes[256];
    int32_t length = llama_token_to_piece(vocabulary, token, bytes, sizeof bytes - 1, 0, false);
    bytes[length < 0 ? 0 : length] = 0;
    return bytes;
}
