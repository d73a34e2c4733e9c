// Stands in for the kernels that kernels.cmake leaves out. The signatures are ggml's, so the link
// fails if they change.
#include "ggml.h"

struct ggml_backend_cuda_context;
struct mmq_args;
struct CUstream_st;

#define LEFT_OUT GGML_ABORT("the GPU check is built without %s", __PRETTY_FUNCTION__)

template <ggml_type type, ggml_prec precision>
void mul_mat_q_case(ggml_backend_cuda_context &, const mmq_args &, CUstream_st *) { LEFT_OUT; }

template <int key_size, int value_size, int tokens, int heads>
void ggml_cuda_flash_attn_ext_mma_f16_case(ggml_backend_cuda_context &, ggml_tensor *) { LEFT_OUT; }

template <int key_size, int value_size>
void ggml_cuda_flash_attn_ext_tile_case(ggml_backend_cuda_context &, ggml_tensor *) { LEFT_OUT; }

#define PRODUCT(...) \
    template void mul_mat_q_case<__VA_ARGS__>(ggml_backend_cuda_context &, const mmq_args &, CUstream_st *)
#define DECL_MMQ_CASE(type) PRODUCT(type, GGML_PREC_Q8)
#define DECL_MMQ_CASE_W4A4(type) PRODUCT(type, GGML_PREC_Q4)
#define DECL_FATTN_MMA_F16_CASE(...) \
    template void ggml_cuda_flash_attn_ext_mma_f16_case<__VA_ARGS__>(ggml_backend_cuda_context &, ggml_tensor *)
#define DECL_FATTN_TILE_CASE(...) \
    template void ggml_cuda_flash_attn_ext_tile_case<__VA_ARGS__>(ggml_backend_cuda_context &, ggml_tensor *)
