// llama.cpp through the example's interface. LLAMA_MODEL names a GGUF file, LLAMA_PHASE says whether
// a run reads the prompt or decodes what follows it, and LLAMA_TOKENS how many tokens that takes.
#include <string.h>

#include "../../example-llama/guest/interface.c"
#include "driver.h"

// The model is sure of how this goes on, so engines that round differently choose the same tokens.
static const char PROMPT[] = "The children all read the days aloud: Monday, Tuesday, Wednesday, Thursday, "
                             "Friday, Saturday, Sunday. Then they said them all again: Monday, Tuesday";

static bool decodes;
static int32_t count, kept;
static llama_token tokens[CONTEXT];

static void read_prompt(void) { tokens[0] = feed_text(PROMPT, sizeof PROMPT - 1); }

void prepare(uint32_t seed) {
    REQUIRE(load(getenv("LLAMA_MODEL"), 1));
    decodes = strcmp(getenv("LLAMA_PHASE"), "decode") == 0;
    count = atoi(getenv("LLAMA_TOKENS"));
    if (decodes) read_prompt();
    kept = position();
}

void run(void) {
    REQUIRE(llama_memory_seq_rm(llama_get_memory(context), 0, kept, -1));
    if (!decodes) return read_prompt();
    for (int i = 0; i < count; i++) tokens[i + 1] = feed_token(tokens[i]);
}

// The upper half stands for the tokens, and the lower for the bits of the last logits.
uint64_t checksum(void) {
    REQUIRE(position() == kept + count);
    size_t size = llama_vocab_n_tokens(vocabulary) * sizeof(float);
    uint32_t logits = hash_buffer(llama_get_logits_ith(context, -1), size);
    return hash_buffer(tokens, sizeof tokens) << 32 | logits;
}
