/* The encoder's plain loops. They are built for AVX2 too, whose shifts and bit masks take fewer
 * instructions. Each level's file defines TWIN to give their names, and includes this. */
#include "codec/block_kernels.h"

/* The logarithm is read from a float's exponent, since few vector units count leading zeros. */
static inline int32_t log2_of(int32_t length) {
    const float value = (float)length;
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits >> 23) - 127;
}

static inline int32_t least(int32_t a, int32_t b) {
    return a < b ? a : b;
}

static inline int32_t most(int32_t a, int32_t b) {
    return a > b ? a : b;
}

/* In the tables of RFC 8878, section 3.1.1.3.2.1.1, the codes cover first 1 length each, then 2, 4,
 * 8 and so on, and finally a whole power of two each. So a length's code is the minimum of a few
 * straight lines and a logarithm. The extra bits are the length's lowest bits. */
static inline int32_t literal_code(int32_t n) {
    return least(least(least(n, 8 + (n >> 1)), least(14 + (n >> 2), 18 + (n >> 3))),
                 most(24, 19 + log2_of(n)));
}

static inline int32_t literal_bits(int32_t n) {
    return most(log2_of(n) & -(n >= 64), (n >= 16) + (n >= 24) + (n >= 32) + (n >= 48));
}

static inline int32_t match_code(int32_t n) {
    return least(least(least(n, 16 + (n >> 1)), least(26 + (n >> 2), 32 + (n >> 3))),
                 least(36 + (n >> 4), most(42, 36 + log2_of(n))));
}

static inline int32_t match_bits(int32_t n) {
    return most(log2_of(n) & -(n >= 128),
                (n >= 32) + (n >= 40) + (n >= 48) + (n >= 64) + (n >= 96));
}

static inline uint32_t low_bits(int32_t value, int32_t count) {
    return (uint32_t)value & ~(UINT32_MAX << count);
}

/* It has no tables or branches, so that compilers vectorise it. */
void TWIN(evf_code_runs)(const uint32_t *restrict places, const uint32_t *restrict matches,
                         size_t count, evf_zstd_sequence *restrict sequences) {
    /* The count is rounded up to whole vectors. The masks below keep the values past the end within
     * range. */
    count = evf_divide_up(count, EVF_SEQUENCE_BATCH) * EVF_SEQUENCE_BATCH;
    for (size_t i = 0; i < count; i++) {
        const int32_t literals = (int32_t)((places[i + 1] - places[i]) & 0x1FFFF);
        const int32_t match = (int32_t)(matches[i] & 0x1FFFF);
        const int32_t first = literal_bits(literals), second = match_bits(match);
        sequences[i].extra = low_bits(literals, first) | low_bits(match, second) << first;
        sequences[i].codes =
            (uint32_t)(literal_code(literals) | match_code(match) << 8 | (first + second) << 16);
    }
}

void TWIN(evf_tokenize)(evf_tokens *tokens, const uint32_t *indices, const uint8_t *values,
                        size_t count) {
    evf_tokens own = *tokens;
    for (size_t i = 0; i < count; i++) {
        const uint32_t zeros = indices[i] - own.position;
        const uint8_t value = values[i];
        /* All ones for a run: a branch here would be mispredicted for one cell in three. */
        const uint32_t is_run = -(uint32_t)(zeros >= EVF_SHORTEST_RUN);
        own.position += zeros + 1;
        own.literal_count += zeros - ((zeros - 1) & is_run);
        own.run_places[own.run_count] = own.literal_count;
        own.run_matches[own.run_count] = zeros - 1 - EVF_SHORTEST_MATCH;
        own.run_count -= is_run;
        own.literals[own.literal_count++] = value;
        own.value_counts[value]++;
    }
    *tokens = own;
}

uint8_t *TWIN(evf_write_literals)(const evf_huffman_table *table, const uint8_t *literals,
                                  size_t count, uint8_t *out) {
    evf_bit_writer writer = {out, 0, 0};
    evf_put_literals(&writer, table, literals, count);
    return evf_close_bits(&writer);
}

uint8_t *TWIN(evf_write_sequences)(const evf_fse_table *literal_lengths,
                                   const evf_fse_table *match_lengths,
                                   const evf_zstd_sequence *sequences, size_t count, uint8_t *out) {
    evf_sequence_writer writer =
        evf_open_sequences(literal_lengths, match_lengths, sequences[--count], out);
    while (count > 0)
        evf_put_sequence(&writer, sequences[--count]);
    return evf_close_sequences(&writer);
}
