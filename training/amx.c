// Matrix products in 8 bits with Intel's AMX, from and to bfloat16.
//
// A whole row is rotated by a Hadamard matrix, which spreads its outliers and keeps dot products.
// One scale then serves the row, so its sums never leave the tile registers.

#include <immintrin.h>
#include <math.h>
#include <stdint.h>

enum { TILE_ROWS = 16, ROW_BYTES = 64, TILE_BYTES = 1024, CACHED_BYTES = 1 << 20 };

static inline __m512 rotated(__m256i halves) {
    __m512 x = (__m512)_mm512_slli_epi32(_mm512_cvtepu16_epi32(halves), 16), y;
    y = _mm512_permute_ps(x, 0xb1), x = _mm512_mask_sub_ps(y + x, 0xaaaa, y, x);
    y = _mm512_permute_ps(x, 0x4e), x = _mm512_mask_sub_ps(y + x, 0xcccc, y, x);
    y = _mm512_shuffle_f32x4(x, x, 0xb1), x = _mm512_mask_sub_ps(y + x, 0xf0f0, y, x);
    y = _mm512_shuffle_f32x4(x, x, 0x4e), x = _mm512_mask_sub_ps(y + x, 0xff00, y, x);
    return x;
}

// Writes each row's scale, and its bytes in tiles. The width is a power of two, 64 or more.
void quantise(const __m256i_u *values, int64_t rows, int64_t width, int8_t *bytes, float *scales) {
    int64_t vectors = width / 16;
#pragma omp parallel for
    for (int64_t row = 0; row < rows; row++) {
        __m512 v[vectors], peaks = {0};
        for (int64_t i = 0; i < vectors; i++) v[i] = rotated(values[row * vectors + i]);
        for (int64_t span = 1; span < vectors; span *= 2)
            for (int64_t pair = 0; pair < vectors / 2; pair++) {
                int64_t i = pair + (pair & -span);
                __m512 a = v[i], b = v[i + span];
                v[i] = a + b, v[i + span] = a - b;
            }
        for (int64_t i = 0; i < vectors; i++) peaks = _mm512_max_ps(peaks, _mm512_abs_ps(v[i]));
        float step = fmaxf(_mm512_reduce_max_ps(peaks) / 127, 1e-18f);
        scales[row] = step / sqrtf(width);
        int8_t *first = bytes + (row - row % TILE_ROWS) * width + row % TILE_ROWS * ROW_BYTES;
        for (int64_t i = 0; i < vectors; i++)
            _mm_storeu_si128((void *)(first + i / 4 * TILE_BYTES + i % 4 * 16),
                             _mm512_cvtepi32_epi8(_mm512_cvtps_epi32(v[i] * (1 / step))));
    }
}

// Rows and columns are multiples of 32, since each pass fills two tiles by two.
void multiply(const int8_t *bytes, const float *scales, const int8_t *weights,
              const __m512_u *weight_scales, int64_t rows, int64_t columns, int64_t width,
              __m512i_u *results) {
    static const struct {
        uint8_t palette, unused[15];
        uint16_t bytes[16];
        uint8_t rows[16];
    } shapes = {1, {0}, {[0 ... 7] = ROW_BYTES}, {[0 ... 7] = TILE_ROWS}};
    int64_t cached = CACHED_BYTES / width, strip = TILE_ROWS * width;
#pragma omp parallel
    {
        _tile_loadconfig(&shapes);
#pragma omp for collapse(2) schedule(dynamic, 16)
        for (int64_t first = 0; first < rows; first += cached)
            for (int64_t column = 0; column < columns; column += 32) {
                const int8_t *right = weights + column * width, *next = right + 2 * strip;
                for (int64_t row = first; row < rows && row < first + cached; row += 32) {
                    const int8_t *left = bytes + row * width;
                    __m512i_u *out = results + (row * columns + column) / 32;
                    _tile_zero(0); _tile_zero(1); _tile_zero(2); _tile_zero(3);
                    for (int64_t at = 0; at < strip; at += TILE_BYTES) {
                        _tile_stream_loadd(4, left + at, ROW_BYTES);
                        _tile_loadd(6, right + at, ROW_BYTES);
                        _tile_dpbssd(0, 4, 6);
                        _tile_loadd(7, right + strip + at, ROW_BYTES);
                        _tile_dpbssd(1, 4, 7);
                        _tile_stream_loadd(5, left + strip + at, ROW_BYTES);
                        _tile_dpbssd(2, 5, 6);
                        _tile_dpbssd(3, 5, 7);
                        // Fetch the results' places and the next columns' weights meanwhile.
                        _mm_prefetch(out + at / TILE_BYTES % 32 * columns / 32, _MM_HINT_T1);
                        for (int64_t line = 0; line < 32 * 32 / cached; line++, next += 64)
                            _mm_prefetch(next, _MM_HINT_T1);
                    }
                    __m512i sums[32][2];
                    _tile_stored(0, &sums[0][0], 128); _tile_stored(1, &sums[0][1], 128);
                    _tile_stored(2, &sums[16][0], 128); _tile_stored(3, &sums[16][1], 128);
                    __asm__ volatile("" : : "r"(sums) : "memory");  // GCC does not see those stores.
                    const __m512_u *of = weight_scales + column / 16;
                    for (int i = 0; i < 32; i++)
                        out[i * columns / 32] = (__m512i)_mm512_cvtne2ps_pbh(
                            _mm512_cvtepi32_ps(sums[i][1]) * of[1] * scales[row + i],
                            _mm512_cvtepi32_ps(sums[i][0]) * of[0] * scales[row + i]);
                }
            }
    }
}
