// Plain functions over ik_llama.cpp, so that Python need not mirror its structs.

#include <algorithm>
#include <cstdio>
#include <vector>

#include "llama.h"

struct Peer {
    llama_model *model;
    llama_context *context;
    llama_batch batch;
};

static void log_errors(ggml_log_level level, const char *text, void *) {
    if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
}

// Returns null on failure. The process ends with its one peer, so nothing is freed.
extern "C" Peer *peer_open(const char *path, int threads, int most_tokens, bool repack,
                           bool q8_0_cache, int override_count, const char *const *override_keys,
                           const double *override_values) {
    llama_log_set(log_errors, nullptr);
    llama_backend_init();
    // An empty key ends the list.
    std::vector<llama_model_kv_override> overrides(override_count + 1);
    for (int index = 0; index < override_count; index++) {
        llama_model_kv_override &entry = overrides[index];
        std::snprintf(entry.key, sizeof entry.key, "%s", override_keys[index]);
        entry.tag = LLAMA_KV_OVERRIDE_TYPE_FLOAT;
        entry.val_f64 = override_values[index];
    }
    llama_model_params loading = llama_model_default_params();
    loading.kv_overrides = overrides.data();
    loading.repack_tensors = repack;
    // It merges them where the model allows.
    loading.merge_qkv = loading.merge_up_gate_exps = true;
    llama_model *model = llama_model_load_from_file(path, loading);
    if (!model) return nullptr;

    llama_context_params running = llama_context_default_params();
    // One pass for a whole prompt, which reads the weights once.
    running.n_ctx = running.n_batch = running.n_ubatch = most_tokens;
    running.n_threads = running.n_threads_batch = threads;
    running.flash_attn = running.fused_up_gate = running.fused_moe_up_gate = true;
    running.type_k = running.type_v = q8_0_cache ? GGML_TYPE_Q8_0 : GGML_TYPE_F16;
    llama_context *context = llama_init_from_model(model, running);
    return context ? new Peer{model, context, llama_batch_init(most_tokens, 0, 1)} : nullptr;
}

extern "C" int peer_vocabulary_size(const Peer *peer) { return llama_n_vocab(peer->model); }

// Puts `tokens` after the first `kept` of the cache, and copies out the last `outputs` rows of logits.
extern "C" bool peer_extend(Peer *peer, int kept, const llama_token *tokens, int count, int outputs,
                            float *logits) {
    llama_batch &batch = peer->batch;
    batch.n_tokens = count;
    for (int slot = 0; slot < count; slot++) {
        batch.token[slot] = tokens[slot];
        batch.pos[slot] = kept + slot;
        batch.n_seq_id[slot] = 1;
        batch.seq_id[slot][0] = 0;
        batch.logits[slot] = slot >= count - outputs;
    }
    if (!llama_kv_cache_seq_rm(peer->context, 0, kept, -1)) return false;
    if (llama_decode(peer->context, batch) != 0) return false;
    const int row_length = peer_vocabulary_size(peer);
    for (int slot = count - outputs; slot < count; slot++) {
        logits = std::copy_n(llama_get_logits_ith(peer->context, slot), row_length, logits);
    }
    return true;
}
