// Matrix products in 8 bits with AVX2 or AVX-512, for weights that training leaves as they are.
//
// A block of 128 numbers is rotated by a Hadamard matrix, which spreads its outliers and keeps dot
// products. It is then scaled so that a block's products can be summed in 16 bits, where AVX2 does
// four times as many as in floats. The price is an error of about 2% in each result.

#include <immintrin.h>
#include <math.h>
#include <stdint.h>

enum { BLOCK = 128, TILE_ROWS = 6, PANEL_COLUMNS = 16, CACHED_ROWS = 96 };

// Activations are unsigned, so LARGEST is added to them. Two products, 2 * 180 * 90, fit in 16 bits.
#define LARGEST 90
// Half of a block is summed in each 16-bit lane. Rounding adds at most 4 to this length of a half,
// so the sum is at most 180 * 180, by the Cauchy-Schwarz inequality.
#define LONGEST 176

// Writes each block as bytes with `offset` added, and its scale, in the order: tile, block, row.
void quantise(const float *values, int64_t rows, int64_t blocks, int64_t tile_rows, int64_t offset,
              uint8_t *bytes, float *scales) {
#pragma omp parallel for
    for (int64_t block = 0; block < rows * blocks; block++) {
        int64_t row = block / blocks, in_tile = row % tile_rows;
        int64_t place = (row - in_tile) * blocks + block % blocks * tile_rows + in_tile;
        __m256 v[BLOCK / 8];
        for (int i = 0; i < BLOCK / 8; i++) {
            __m256 x = _mm256_loadu_ps(values + block * BLOCK + 8 * i);
            x = x * (__m256){1, -1, 1, -1, 1, -1, 1, -1} + _mm256_permute_ps(x, 0xb1);
            x = x * (__m256){1, 1, -1, -1, 1, 1, -1, -1} + _mm256_permute_ps(x, 0x4e);
            v[i] = x * (__m256){1, 1, 1, 1, -1, -1, -1, -1} + _mm256_permute2f128_ps(x, x, 1);
        }
#pragma GCC unroll 4
        for (int span = 1; span < BLOCK / 8; span *= 2)
#pragma GCC unroll 16
            for (int i = 0; i < BLOCK / 8; i++)
                if (!(i & span)) {
                    __m256 sum = v[i] + v[i + span];
                    v[i + span] = v[i] - v[i + span];
                    v[i] = sum;
                }
        __m256 squares = {0}, peaks = {0};
        for (int i = 0; i < BLOCK / 8; i++) {
            squares += v[i] * v[i];
            peaks = _mm256_max_ps(peaks, _mm256_max_ps(v[i], -v[i]));
        }
        float halves[2] = {0}, step = 1e-18f;
        for (int i = 0; i < 8; i++) {
            halves[i / 2 % 2] += squares[i];
            step = fmaxf(step, peaks[i] / LARGEST);
        }
        step = fmaxf(step, sqrtf(fmaxf(halves[0], halves[1])) / LONGEST);
        scales[place] = step / sqrtf(BLOCK);
        for (int i = 0; i < BLOCK; i++)
            bytes[place * BLOCK + i] = (int)rintf(((float *)v)[i] * (1 / step)) + offset;
    }
}

// Sixteen rows of weights, over one block.
typedef struct {
    __m256i groups[BLOCK / 4][2];  // four neighbouring weights of each row
    __m256i sums[2];               // of each half of each row, to take the activations' offset out
    __m256 scales[2];
} Panel;

// The sums are in assembly, because with intrinsics GCC copies them about and runs out of registers.
#ifdef __AVX512VNNI__
enum { TILE_PANELS = 4 };

static void tile(const uint8_t *bytes, const float *scales, const Panel *panels, int64_t blocks,
                 float *results, int64_t columns) {
    __m512 totals[TILE_ROWS][TILE_PANELS] = {0};
    for (int64_t block = 0; block < blocks; block++) {
        const Panel *panel = panels + block;
        const int32_t *fours = (const int32_t *)bytes + block * TILE_ROWS * BLOCK / 4;
        __m512i sums[TILE_ROWS][TILE_PANELS];
        for (int row = 0; row < TILE_ROWS; row++)
            for (int i = 0; i < TILE_PANELS; i++)
                sums[row][i] = _mm512_madd_epi16(_mm512_loadu_si512(panel[i * blocks].sums),
                                                 _mm512_set1_epi16(-LARGEST));
#pragma GCC unroll 1
        for (int group = 0; group < BLOCK / 4; group++)
#pragma GCC unroll 6
            for (int row = 0; row < TILE_ROWS; row++) {
                __m512i four = _mm512_set1_epi32(fours[row * BLOCK / 4 + group]);
                for (int i = 0; i < TILE_PANELS; i++) {
                    __m512i weights = _mm512_loadu_si512(panel[i * blocks].groups[group]);
                    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums[row][i]) : "v"(four), "v"(weights));
                }
            }
#pragma GCC unroll 6
        for (int row = 0; row < TILE_ROWS; row++)
            for (int i = 0; i < TILE_PANELS; i++)
                totals[row][i] += _mm512_cvtepi32_ps(sums[row][i]) *
                                  _mm512_loadu_ps(panel[i * blocks].scales) *
                                  scales[block * TILE_ROWS + row];
    }
    for (int row = 0; row < TILE_ROWS; row++)
        for (int i = 0; i < TILE_PANELS; i++)
            _mm512_storeu_ps(results + row * columns + PANEL_COLUMNS * i, totals[row][i]);
}
#else
enum { TILE_PANELS = 1 };

static void tile(const uint8_t *bytes, const float *scales, const Panel *panels, int64_t blocks,
                 float *results, int64_t columns) {
    __m256 totals[TILE_ROWS][2] = {0};
    for (int64_t block = 0; block < blocks; block++) {
        const Panel *panel = panels + block;
        const int32_t *fours = (const int32_t *)bytes + block * TILE_ROWS * BLOCK / 4;
        __m256i sums[TILE_ROWS][2];
        for (int row = 0; row < TILE_ROWS; row++)
            for (int i = 0; i < 2; i++)
                sums[row][i] = _mm256_mullo_epi16(panel->sums[i], _mm256_set1_epi16(-LARGEST));
#pragma GCC unroll 1
        for (int group = 0; group < BLOCK / 4; group++)
            for (int row = 0; row < TILE_ROWS; row++) {
                __m256i four = _mm256_set1_epi32(fours[row * BLOCK / 4 + group]);
                for (int i = 0; i < 2; i++) {
                    __m256i pairs = _mm256_maddubs_epi16(four, panel->groups[group][i]);
                    __asm__ volatile("vpaddw %1, %0, %0" : "+x"(sums[row][i]) : "x"(pairs));
                }
            }
        for (int row = 0; row < TILE_ROWS; row++)
            for (int i = 0; i < 2; i++) {
                __m256i whole = _mm256_madd_epi16(sums[row][i], _mm256_set1_epi16(1));
                totals[row][i] +=
                    _mm256_cvtepi32_ps(whole) * panel->scales[i] * scales[block * TILE_ROWS + row];
            }
    }
    for (int row = 0; row < TILE_ROWS; row++)
        for (int i = 0; i < 2; i++) _mm256_storeu_ps(results + row * columns + 8 * i, totals[row][i]);
}
#endif

void multiply(const uint8_t *bytes, const float *scales, const Panel *panels, int64_t rows,
              int64_t columns, int64_t blocks, float *results) {
#pragma omp parallel for collapse(2) schedule(dynamic, 16)
    for (int64_t first = 0; first < rows; first += CACHED_ROWS)
        for (int64_t column = 0; column < columns; column += TILE_PANELS * PANEL_COLUMNS)
            for (int64_t row = first; row < rows && row < first + CACHED_ROWS; row += TILE_ROWS)
                tile(bytes + row * blocks * BLOCK, scales + row * blocks,
                     panels + column / PANEL_COLUMNS * blocks, blocks,
                     results + row * columns + column, columns);
}
