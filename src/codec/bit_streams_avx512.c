/* Writes a block's two kinds of bit stream. Neighbouring codes are joined into strings, and eight
 * strings go into the stream at once. Both streams start with the last item. */
#include "codec/block_kernels.h"
#include "core/lanes_avx512.h"

enum {
    MOST_BITS = 56, /* The bit writer holds so many between flushes. */
    /* With strings this long, no more than two earlier ones reach into the byte where one starts.
     */
    LEAST_BITS = 4,
    STEP = EVF_SEQUENCE_BATCH
};

/* A string of bits in each lane. */
typedef struct {
    __m512i bits;
    __m512i lengths;
} strings;

/* These join the two halves of each lane, with the lower half's string above the other. */
static inline strings join_halves32(strings halves) {
    const __m512i lower = _mm512_and_si512(halves.bits, _mm512_set1_epi32(0xFFFF));
    return (strings){
        _mm512_or_si512(_mm512_sllv_epi32(lower, _mm512_srli_epi32(halves.lengths, 16)),
                        _mm512_srli_epi32(halves.bits, 16)),
        _mm512_madd_epi16(halves.lengths, _mm512_set1_epi16(1))};
}

static inline strings join_halves64(strings halves) {
    const __m512i lower = _mm512_maskz_mov_epi32(0x5555, halves.bits);
    return (strings){
        _mm512_or_si512(_mm512_sllv_epi64(lower, _mm512_srli_epi64(halves.lengths, 32)),
                        _mm512_srli_epi64(halves.bits, 32)),
        _mm512_sad_epu8(halves.lengths, _mm512_setzero_si512())};
}

static inline __m512i codes_among_64(const uint16_t *codes, __m512i symbols) {
    return _mm512_permutex2var_epi16(_mm512_loadu_si512(codes), symbols,
                                     _mm512_loadu_si512(codes + 32));
}

static inline __m512i lengths_among_128(const uint8_t *lengths, __m512i symbols) {
    return _mm512_permutex2var_epi8(_mm512_loadu_si512(lengths), symbols,
                                    _mm512_loadu_si512(lengths + 64));
}

/* Looks up the codes of 32 literals, and joins each four into one lane, with earlier codes above
 * later ones. If `are_small` is set, the literals are all below 64. */
static inline strings join_codes(const evf_huffman_table *table, __m256i literals, uint32_t valid,
                                 bool are_small) {
    const __m512i symbols = _mm512_cvtepu8_epi16(literals);
    __m512i bits = codes_among_64(table->codes, symbols);
    __m512i lengths = _mm512_permutexvar_epi8(symbols, _mm512_loadu_si512(table->lengths));
    if (!are_small) {
        for (int first = 64; first < EVF_HUFFMAN_SYMBOLS; first += 64)
            bits = _mm512_mask_mov_epi16(
                bits, _mm512_cmpge_epu16_mask(symbols, _mm512_set1_epi16((short)first)),
                codes_among_64(table->codes + first, symbols));
        lengths = _mm512_mask_blend_epi8(_mm512_movepi8_mask(symbols),
                                         lengths_among_128(table->lengths, symbols),
                                         lengths_among_128(table->lengths + 128, symbols));
    }
    bits = _mm512_maskz_mov_epi16(valid, bits);
    lengths = _mm512_maskz_mov_epi8(_pdep_u64(valid, 0x5555555555555555), lengths);
    return join_halves64(join_halves32((strings){bits, lengths}));
}

/* Joins each even lane of the sixteen with the one after it. */
static inline strings join_lanes(strings a, strings b) {
    const __m512i even = _mm512_set_epi64(14, 12, 10, 8, 6, 4, 2, 0);
    const __m512i odd = _mm512_set_epi64(15, 13, 11, 9, 7, 5, 3, 1);
    const __m512i later = _mm512_permutex2var_epi64(a.lengths, odd, b.lengths);
    return (strings){
        _mm512_or_si512(_mm512_sllv_epi64(_mm512_permutex2var_epi64(a.bits, even, b.bits), later),
                        _mm512_permutex2var_epi64(a.bits, odd, b.bits)),
        _mm512_add_epi64(_mm512_permutex2var_epi64(a.lengths, even, b.lengths), later)};
}

static inline void put_one_by_one(evf_bit_writer *writer, strings lanes) {
    uint64_t bits[8], lengths[8];
    _mm512_storeu_si512(bits, lanes.bits);
    _mm512_storeu_si512(lengths, lanes.lengths);
    for (size_t lane = 8; lane-- > 0;) {
        evf_put_bits(writer, bits[lane], (unsigned)lengths[lane]);
        evf_flush_bits(writer);
    }
}

static inline uint64_t lowest_lane(__m512i lanes) {
    return (uint64_t)_mm_cvtsi128_si64(_mm512_castsi512_si128(lanes));
}

/* Puts eight strings into a flushed stream, the highest lane first. Each is shifted to its place
 * within a byte, and takes over the unfinished byte before it. Their whole bytes are then packed
 * together. It stores 64 bytes. */
static inline void put_lanes(evf_bit_writer *writer, strings lanes) {
    if (_mm512_cmplt_epu64_mask(lanes.lengths, _mm512_set1_epi64(LEAST_BITS))) {
        put_one_by_one(writer, lanes);
        return;
    }
    const __m512i zero = _mm512_setzero_si512();
    __m512i starts = _mm512_alignr_epi64(_mm512_set1_epi64(writer->count), lanes.lengths, 1);
    starts = _mm512_add_epi64(starts, _mm512_alignr_epi64(zero, starts, 1));
    starts = _mm512_add_epi64(starts, _mm512_alignr_epi64(zero, starts, 2));
    starts = _mm512_add_epi64(starts, _mm512_alignr_epi64(zero, starts, 4));
    starts = _mm512_and_si512(starts, _mm512_set1_epi64(7));
    const __m512i ends = _mm512_add_epi64(starts, lanes.lengths);
    const __m512i whole = _mm512_and_si512(ends, _mm512_set1_epi64(MOST_BITS));
    const __m512i unfinished = _mm512_set1_epi64((int64_t)writer->bits);
    __m512i bits = _mm512_sllv_epi64(lanes.bits, starts);
    for (int round = 0; round < 8 / LEAST_BITS; round++)
        bits = _mm512_or_si512(bits,
                               _mm512_alignr_epi64(unfinished, _mm512_srlv_epi64(bits, whole), 1));
    const __m512i reverse = _mm512_set_epi64(0, 1, 2, 3, 4, 5, 6, 7);
    const __m512i beyond =
        _mm512_sllv_epi64(_mm512_set1_epi8(-1), _mm512_permutexvar_epi64(reverse, whole));
    const uint64_t kept = _mm512_testn_epi8_mask(beyond, beyond);
    _mm512_storeu_si512(writer->at,
                        _mm512_maskz_compress_epi8(kept, _mm512_permutexvar_epi64(reverse, bits)));
    *writer = (evf_bit_writer){writer->at + evf_count_lanes(kept),
                               lowest_lane(_mm512_srlv_epi64(bits, whole)),
                               (unsigned)lowest_lane(ends) % 8};
}

uint8_t *evf_write_literals_avx512(const evf_huffman_table *table, const uint8_t *literals,
                                   size_t count, uint8_t *out) {
    evf_bit_writer writer = {out, 0, 0};
    while (count > 0) {
        const size_t taken = EVF_MIN(count, (size_t)64);
        count -= taken;
        const uint64_t valid = evf_first_lanes(taken);
        const __m512i some = _mm512_maskz_loadu_epi8(valid, literals + count);
        const bool are_small = !_mm512_cmpge_epu8_mask(some, _mm512_set1_epi8(64));
        const strings early =
            join_codes(table, _mm512_castsi512_si256(some), (uint32_t)valid, are_small);
        const strings late = join_codes(table, _mm512_extracti64x4_epi64(some, 1),
                                        (uint32_t)(valid >> 32), are_small);
        const strings joined = join_lanes(early, late);
        if (are_small && !_mm512_cmpgt_epu64_mask(joined.lengths, _mm512_set1_epi64(MOST_BITS))) {
            put_lanes(&writer, joined);
        } else {
            put_lanes(&writer, late);
            put_lanes(&writer, early);
        }
    }
    return evf_close_bits(&writer);
}

/* The states that a step's sequences find, before each of them changes them. */
typedef struct {
    struct {
        uint16_t literal;
        uint16_t match;
    } at[STEP];
} step_states;

/* `states` is volatile because GCC would otherwise gather the stores in a vector, one by one. */
static inline void follow_states(evf_sequence_writer *writer, const evf_zstd_sequence *sequences,
                                 volatile step_states *states) {
#pragma GCC unroll 16
    for (size_t i = STEP; i-- > 0;) {
        const uint8_t *codes = (const uint8_t *)&sequences[i].codes;
        states->at[i].literal = (uint16_t)writer->literal_state;
        writer->literal_state =
            evf_fse_next(writer->literal_lengths, writer->literal_state, codes[0]);
        states->at[i].match = (uint16_t)writer->match_state;
        writer->match_state = evf_fse_next(writer->match_lengths, writer->match_state, codes[1]);
    }
}

/* Gives the bits that each sequence writes of its two states. */
static inline strings state_bits(const evf_sequence_writer *writer, __m512i codes,
                                 const step_states *found) {
    const __m512i states = _mm512_loadu_si512(found);
    const __m512i biases = _mm512_mask_blend_epi16(
        0xAAAAAAAA, codes_among_64(writer->literal_lengths->bits_bias, codes),
        codes_among_64(writer->match_lengths->bits_bias, _mm512_slli_epi32(codes, 8)));
    const __m512i lengths = _mm512_srli_epi16(_mm512_add_epi16(states, biases), EVF_FSE_BIAS_SHIFT);
    const __m512i above = _mm512_sllv_epi16(_mm512_set1_epi16(-1), lengths);
    return join_halves32((strings){_mm512_andnot_si512(above, states), lengths});
}

static inline void put_step(evf_sequence_writer *writer, const evf_zstd_sequence *sequences,
                            const step_states *states) {
    const __m512i even =
        _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0);
    const __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
    const __m512i front = _mm512_loadu_si512(sequences), back = _mm512_loadu_si512(sequences + 8);
    const __m512i extra = _mm512_permutex2var_epi32(front, even, back);
    const __m512i codes = _mm512_permutex2var_epi32(front, odd, back);
    const strings first = state_bits(writer, codes, states);
    const strings all = {_mm512_or_si512(first.bits, _mm512_sllv_epi32(extra, first.lengths)),
                         _mm512_add_epi32(first.lengths, _mm512_srli_epi32(codes, 16))};
    if (!_mm512_cmpgt_epu32_mask(all.lengths, _mm512_set1_epi32(MOST_BITS / 2))) {
        put_lanes(&writer->bits, join_halves64(all));
        return;
    }
    uint32_t bits[STEP], lengths[STEP];
    _mm512_storeu_si512(bits, first.bits);
    _mm512_storeu_si512(lengths, first.lengths);
    for (size_t i = STEP; i-- > 0;) {
        evf_put_bits(&writer->bits, bits[i], lengths[i]);
        evf_put_extra_bits(&writer->bits, sequences[i]);
    }
}

/* Each state depends on the one before, so states are followed one by one. They run a step ahead of
 * the bits, and the processor works on both at once. */
uint8_t *evf_write_sequences_avx512(const evf_fse_table *literal_lengths,
                                    const evf_fse_table *match_lengths,
                                    const evf_zstd_sequence *sequences, size_t count,
                                    uint8_t *out) {
    evf_sequence_writer writer =
        evf_open_sequences(literal_lengths, match_lengths, sequences[--count], out);
    while (count % STEP != 0)
        evf_put_sequence(&writer, sequences[--count]);
    step_states states[2];
    const size_t steps = count / STEP;
    for (size_t step = steps + 1; step-- > 0;) {
        if (step > 0)
            follow_states(&writer, sequences + (step - 1) * STEP, &states[(step - 1) % 2]);
        if (step < steps)
            put_step(&writer, sequences + step * STEP, &states[step % 2]);
    }
    return evf_close_sequences(&writer);
}
