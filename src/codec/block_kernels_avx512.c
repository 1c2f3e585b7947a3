/* From a window's cells to zstd's literals and sequences. */
#include "codec/block_kernels.h"
#include "codec/chunk_format.h"
#include "core/lanes_avx512.h"

enum {
    /* Nearly all cells are this small. Each such value is counted by one comparison. */
    COMMON_VALUES = 10
};

_Static_assert(EVF_SHORTEST_RUN <= 8, "a cell's literals must fit a 64-bit lane");

static void count_values(uint32_t *restrict counts, const uint8_t *restrict values, size_t count) {
    for (size_t first = 0; first < count; first += 64) {
        uint64_t left = evf_first_lanes(count - first);
        const __m512i some = _mm512_maskz_loadu_epi8(left, values + first);
        /* The bytes of floats are seldom small. */
        if (evf_count_lanes(_mm512_cmpgt_epu8_mask(some, _mm512_set1_epi8(COMMON_VALUES))) > 32 &&
            left == UINT64_MAX) {
#pragma GCC unroll 16
            for (size_t i = 0; i < 64; i++)
                counts[values[first + i]]++;
            continue;
        }
#pragma GCC unroll 16
        for (int value = 1; value <= COMMON_VALUES; value++) {
            const uint64_t equal = _mm512_cmpeq_epi8_mask(some, _mm512_set1_epi8((char)value));
            counts[value] += evf_count_lanes(equal);
            left &= ~equal;
        }
        for (; left; left = _blsr_u64(left))
            counts[values[first + _tzcnt_u64(left)]]++;
    }
}

static inline __m512i running_sums(__m512i values) {
    const __m512i zero = _mm512_setzero_si512();
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 15));
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 14));
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 12));
    return _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 8));
}

/* Adds the literals of eight cells. Each value is put in the top byte of a zeroed lane, and the top
 * `lengths` bytes of that lane are then the cell's literals. */
static inline void add_literals(evf_tokens *tokens, __m128i values, __m256i lengths) {
    const __m512i lanes = _mm512_slli_epi64(_mm512_cvtepu8_epi64(values), 56);
    const __m512i below = _mm512_srlv_epi64(_mm512_set1_epi8(-1),
                                            _mm512_slli_epi64(_mm512_cvtepu32_epi64(lengths), 3));
    const uint64_t kept = _mm512_testn_epi8_mask(below, below);
    _mm512_storeu_si512(tokens->literals + tokens->literal_count,
                        _mm512_maskz_compress_epi8(kept, lanes));
    tokens->literal_count += evf_count_lanes(kept);
}

void evf_tokenize_avx512(evf_tokens *tokens, const uint32_t *indices, const uint8_t *values,
                         size_t count) {
    if (count == 0)
        return;
    evf_tokens own = *tokens;
    count_values(own.value_counts, values, count);
    __m512i before = _mm512_set1_epi32((int)(own.position - 1));
    for (size_t i = 0; i < count; i += 16) {
        const __mmask16 valid = (__mmask16)evf_first_lanes(count - i);
        const __m512i cells = _mm512_maskz_loadu_epi32(valid, indices + i);
        /* A step is a cell and the zeros before it. */
        const __m512i steps =
            _mm512_maskz_sub_epi32(valid, cells, _mm512_alignr_epi32(cells, before, 15));
        before = cells;
        const __mmask16 runs = _mm512_cmpgt_epu32_mask(steps, _mm512_set1_epi32(EVF_SHORTEST_RUN));
        const __m512i lengths = _mm512_mask_mov_epi32(steps, runs, _mm512_set1_epi32(2));
        const __m512i places = _mm512_add_epi32(running_sums(lengths),
                                                _mm512_set1_epi32((int)(own.literal_count - 1)));
        const __m512i matches = _mm512_sub_epi32(steps, _mm512_set1_epi32(2 + EVF_SHORTEST_MATCH));
        _mm512_storeu_si512(own.run_places + own.run_count,
                            _mm512_maskz_compress_epi32(runs, places));
        _mm512_storeu_si512(own.run_matches + own.run_count,
                            _mm512_maskz_compress_epi32(runs, matches));
        own.run_count += evf_count_lanes(runs);
        const __m128i some = _mm_maskz_loadu_epi8(valid, values + i);
        add_literals(&own, some, _mm512_castsi512_si256(lengths));
        add_literals(&own, _mm_srli_si128(some, 8), _mm512_extracti64x4_epi64(lengths, 1));
    }
    own.position = indices[count - 1] + 1;
    *tokens = own;
}

/* Gives the places of the lowest eight set bits. */
static inline __m256i places_of(uint64_t bits) {
    return _mm256_cvtepu8_epi32(
        _mm512_castsi512_si128(_mm512_maskz_compress_epi8(bits, evf_byte_places())));
}

/* Marks the zeros that become matches: all but the first of each run of eight or more. */
static inline uint64_t matched_zeros(uint64_t zeros) {
    for (unsigned reach = 1; reach < EVF_SHORTEST_RUN; reach *= 2)
        zeros &= zeros >> reach;
    for (unsigned reach = 1; reach < EVF_SHORTEST_RUN; reach *= 2)
        zeros |= zeros << reach;
    return zeros & zeros << 1;
}

/* Adds the tokens of 64 cells, of which `nonzero` marks at least one. The zeros before the first of
 * those go as in evf_tokenize. The runs after it, seven at most, are found in the mask. */
static inline void add_line(evf_tokens *tokens, __m512i line, uint64_t nonzero, uint32_t base) {
    const uint32_t end = 64 - (uint32_t)__builtin_clzll(nonzero);
    const uint32_t zeros = base + (uint32_t)_tzcnt_u64(nonzero) - tokens->position;
    const uint32_t is_run = -(uint32_t)(zeros >= EVF_SHORTEST_RUN);
    tokens->literal_count += zeros - ((zeros - 1) & is_run);
    tokens->run_places[tokens->run_count] = tokens->literal_count;
    tokens->run_matches[tokens->run_count] = zeros - 1 - EVF_SHORTEST_MATCH;
    tokens->run_count -= is_run;

    const uint64_t between = _bzhi_u64(nonzero | -nonzero, end);
    const uint64_t matched = matched_zeros(between & ~nonzero), kept = between & ~matched;
    const uint64_t starts = matched & ~(matched << 1), ends = ~matched & matched << 1;
    const __m256i lengths = _mm256_sub_epi32(places_of(ends), places_of(starts));
    _mm256_storeu_si256((void *)(tokens->run_matches + tokens->run_count),
                        _mm256_sub_epi32(lengths, _mm256_set1_epi32(EVF_SHORTEST_MATCH)));
    _mm256_storeu_si256((void *)(tokens->run_places + tokens->run_count),
                        _mm256_add_epi32(places_of(_pext_u64(ends, kept)),
                                         _mm256_set1_epi32((int)tokens->literal_count)));
    _mm512_storeu_si512(tokens->literals + tokens->literal_count,
                        _mm512_maskz_compress_epi8(kept, line));
    tokens->run_count += evf_count_lanes(ends);
    tokens->literal_count += evf_count_lanes(kept);
    tokens->position = base + end;
}

void evf_tokenize_dense_avx512(evf_tokens *tokens, const uint8_t *cells, size_t count,
                               uint32_t base) {
    /* First gather the lines that hold anything, without a branch. */
    uint64_t bits[EVF_DENSE_CELLS / 64];
    uint32_t starts[EVF_DENSE_CELLS / 64];
    size_t lines = 0;
    for (uint32_t at = 0; at < count; at += 64) {
        const __m512i line = _mm512_maskz_loadu_epi8(evf_first_lanes(count - at), cells + at);
        bits[lines] = _mm512_test_epi8_mask(line, line);
        starts[lines] = at;
        lines += bits[lines] != 0;
    }
    evf_tokens own = *tokens;
    uint8_t values[EVF_DENSE_CELLS];
    size_t found = 0;
    for (size_t i = 0; i < lines; i++) {
        /* The caller's next cells arrive while these are worked on. */
        evf_prefetch_past(cells, EVF_DENSE_CELLS + 64 * i);
        const __m512i line = _mm512_maskz_loadu_epi8(bits[i], cells + starts[i]);
        add_line(&own, line, bits[i], base + starts[i]);
        _mm512_storeu_si512(values + found, _mm512_maskz_compress_epi8(bits[i], line));
        found += evf_count_lanes(bits[i]);
    }
    if (found > 0)
        count_values(own.value_counts, values, found);
    *tokens = own;
}

/* This mask selects the lowest byte of each 32-bit lane. */
#define LOW_BYTES 0x1111111111111111U

/* A length beyond the table has the code `base` plus its logarithm, which is a float's exponent. */
static inline __m512i codes_of(__m512i lengths, const uint8_t *table, int base) {
    const __m512i listed = _mm512_maskz_permutex2var_epi8(LOW_BYTES, _mm512_loadu_si512(table),
                                                          lengths, _mm512_loadu_si512(table + 64));
    const __m512i exponent =
        _mm512_srli_epi32(_mm512_castps_si512(_mm512_cvtepi32_ps(lengths)), 23);
    return _mm512_mask_add_epi32(
        listed, _mm512_cmpge_epu32_mask(lengths, _mm512_set1_epi32(LISTED_LENGTHS)), exponent,
        _mm512_set1_epi32(base - 127));
}

static inline __m512i low_bits(__m512i values, __m512i counts) {
    return _mm512_andnot_si512(_mm512_sllv_epi32(_mm512_set1_epi32(-1), counts), values);
}

void evf_code_runs_avx512(const uint32_t *restrict places, const uint32_t *restrict matches,
                          size_t count, evf_zstd_sequence *restrict sequences) {
    const __m512i literal_bits =
        _mm512_maskz_loadu_epi8(evf_first_lanes(LITERAL_CODES), evf_literal_extra_bits);
    const __m512i match_bits =
        _mm512_maskz_loadu_epi8(evf_first_lanes(MATCH_CODES), evf_match_extra_bits);
    const __m512i front = _mm512_set_epi32(23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
    const __m512i back = _mm512_add_epi32(front, _mm512_set1_epi32(8));
    for (size_t i = 0; i < count; i += 16) {
        const __m512i literals =
            _mm512_sub_epi32(_mm512_loadu_si512(places + i + 1), _mm512_loadu_si512(places + i));
        const __m512i match = _mm512_loadu_si512(matches + i);
        const __m512i literal_code = codes_of(literals, evf_literal_codes, 19);
        const __m512i match_code = codes_of(match, evf_match_codes, 36);
        const __m512i first = _mm512_maskz_permutexvar_epi8(LOW_BYTES, literal_code, literal_bits);
        const __m512i second = _mm512_maskz_permutexvar_epi8(LOW_BYTES, match_code, match_bits);
        const __m512i extra = _mm512_or_si512(low_bits(literals, first),
                                              _mm512_sllv_epi32(low_bits(match, second), first));
        const __m512i codes =
            _mm512_or_si512(_mm512_or_si512(literal_code, _mm512_slli_epi32(match_code, 8)),
                            _mm512_slli_epi32(_mm512_add_epi32(first, second), 16));
        _mm512_storeu_si512(sequences + i, _mm512_permutex2var_epi32(extra, front, codes));
        _mm512_storeu_si512(sequences + i + 8, _mm512_permutex2var_epi32(extra, back, codes));
    }
}
