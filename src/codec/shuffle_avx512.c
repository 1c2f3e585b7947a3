#include "codec/shuffle.h"

#include "core/lanes_avx512.h"

enum {
    LANES = 64,
    MAX_PLANES = 8
};

/* Joins items of 2, 4 or 8 bytes, with a perfect shuffle in each round. Returns how many it has
 * joined. */
static inline __attribute__((always_inline)) size_t
join_vectors(const uint8_t *from, size_t stride, size_t item_size, size_t count, uint8_t *out) {
    const __m512i places = _mm512_cvtepu8_epi16(_mm512_castsi512_si256(evf_byte_places()));
    const __m512i low = _mm512_or_si512(
        places, _mm512_slli_epi16(_mm512_add_epi16(places, _mm512_set1_epi16(LANES)), 8));
    const __m512i high = _mm512_add_epi8(low, _mm512_set1_epi8(LANES / 2));
    const size_t half = item_size / 2;
    size_t done = 0;
    for (; done + LANES <= count; done += LANES) {
        __m512i planes[MAX_PLANES], mixed[MAX_PLANES];
        for (size_t i = 0; i < item_size; i++)
            planes[i] = _mm512_loadu_si512(from + i * stride + done);
#pragma GCC unroll 3
        for (size_t round = 1; round < item_size; round *= 2) {
            for (size_t i = 0; i < half; i++) {
                mixed[2 * i] = _mm512_permutex2var_epi8(planes[i], low, planes[i + half]);
                mixed[2 * i + 1] = _mm512_permutex2var_epi8(planes[i], high, planes[i + half]);
            }
#pragma GCC unroll 8
            for (size_t i = 0; i < item_size; i++)
                planes[i] = mixed[i];
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < item_size; i++)
            _mm512_storeu_si512(out + done * item_size + i * LANES, planes[i]);
    }
    return done;
}

void evf_join_bytes_avx512(const uint8_t *planes, size_t stride, size_t item_size, size_t count,
                           uint8_t *out) {
    size_t done = 0;
    if (item_size == 2)
        done = join_vectors(planes, stride, 2, count, out);
    else if (item_size == 4)
        done = join_vectors(planes, stride, 4, count, out);
    else if (item_size == 8)
        done = join_vectors(planes, stride, 8, count, out);
    if (done < count)
        evf_join_bytes_avx2(planes + done, stride, item_size, count - done, out + done * item_size);
}

static inline __m512i load_two_planes(const uint8_t *planes, size_t stride) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256((const void *)planes)),
                              _mm256_loadu_si256((const void *)(planes + stride)), 1);
}

/* Turns eight bit planes into one byte of each of EVF_BIT_TILE items. The bytes of the planes that
 * belong to eight items are gathered in a lane, with the last plane first. That lane is the matrix
 * of an affine transformation, which multiplies it with each unit vector and so transposes it. */
static inline void join_byte(const uint8_t *planes, size_t stride, uint8_t *out) {
    const __m512i order = _mm512_add_epi8(
        _mm512_set1_epi64(0x0008101840485058),
        _mm512_srli_epi16(_mm512_and_si512(evf_byte_places(), _mm512_set1_epi8(0x38)), 3));
    __m512i pairs[4];
    for (size_t i = 0; i < 4; i++)
        pairs[i] = load_two_planes(planes + 2 * i * stride, stride);
    for (int half = 0; half < 2; half++) {
        const __m512i lanes = _mm512_add_epi64(_mm512_set_epi64(13, 9, 5, 1, 12, 8, 4, 0),
                                               _mm512_set1_epi64(2L * half));
        const __m512i lower = _mm512_permutex2var_epi64(pairs[0], lanes, pairs[1]);
        const __m512i upper = _mm512_permutex2var_epi64(pairs[2], lanes, pairs[3]);
        for (int quarter = 0; quarter < 2; quarter++, out += LANES) {
            const __m512i matrices = _mm512_permutex2var_epi8(
                lower, _mm512_add_epi8(order, _mm512_set1_epi8((char)(32 * quarter))), upper);
            _mm512_storeu_si512(
                out, _mm512_gf2p8affine_epi64_epi8(_mm512_set1_epi64((int64_t)0x8040201008040201),
                                                   matrices, 0));
        }
    }
}

void evf_join_bits_avx512(const uint8_t *planes, size_t stride, size_t item_size, size_t count,
                          uint8_t *out) {
    if (count < EVF_BIT_TILE) {
        evf_join_bits_scalar(planes, stride, item_size, count, out);
        return;
    }
    _Alignas(LANES) uint8_t bytes[EVF_BIT_TILE_MAX_ITEM * EVF_BIT_TILE];
    for (size_t j = 0; j < item_size; j++)
        join_byte(planes + 8 * j * stride, stride, item_size == 1 ? out : bytes + j * EVF_BIT_TILE);
    if (item_size > 1)
        evf_join_bytes_avx512(bytes, EVF_BIT_TILE, item_size, count, out);
}
