/* Zstandard's two entropy coders (RFC 8878, section 4), for writing only. */
#pragma once

#include "core/util.h"

/* `value` must not be 0. */
static inline unsigned evf_floor_log2(uint32_t value) {
    return 31U - (unsigned)__builtin_clz(value);
}

/* A writer holds up to 56 bits between flushes. A flush stores 8 bytes, so buffers need that much
 * slack. */
typedef struct {
    uint8_t *at;
    uint64_t bits;
    unsigned count;
} evf_bit_writer;

/* `value` must fit in `count` bits. */
static inline void evf_put_bits(evf_bit_writer *writer, uint64_t value, unsigned count) {
    writer->bits |= value << writer->count;
    writer->count += count;
}

static inline void evf_put_low_bits(evf_bit_writer *writer, uint32_t value, unsigned count) {
    evf_put_bits(writer, value & ((1U << count) - 1), count);
}

static inline void evf_flush_bits(evf_bit_writer *writer) {
    evf_store64(writer->at, writer->bits);
    writer->at += writer->count / 8;
    writer->bits >>= writer->count & 56;
    writer->count %= 8;
}

/* Ends a stream that is read backwards, and returns the byte after it. */
static inline uint8_t *evf_close_bits(evf_bit_writer *writer) {
    evf_put_bits(writer, 1, 1);
    evf_flush_bits(writer);
    return writer->at + (writer->count > 0);
}

enum {
    /* The largest alphabet, that of match lengths (section 3.1.1.3.2.1.1). */
    EVF_FSE_SYMBOLS = 53,
    /* The largest Accuracy_Log of literal and match lengths (section 3.1.1.3.2.1). */
    EVF_FSE_MAX_LOG = 9,
    /* Holds the description of any table, with the bit writer's slack. */
    EVF_TABLE_BYTES = 272,
    /* A symbol's bit count lies above this bit of its bias, where a state's carry can reach it. */
    EVF_FSE_BIAS_SHIFT = 11
};

/* A table for FSE (finite state entropy) coding. It points into itself, so it cannot be copied. */
typedef struct {
    unsigned log;
    /* A symbol writes (state + bits_bias) >> EVF_FSE_BIAS_SHIFT bits, which are `least_bits` or one
     * more. The array fills two vectors of AVX-512. */
    uint16_t bits_bias[64];
    uint8_t least_bits[EVF_FSE_SYMBOLS];
    /* The new state is next[state >> least_bits], so it need not wait for the number of bits. */
    const uint16_t *next[EVF_FSE_SYMBOLS];
    /* The first third is not used. It keeps each `next` pointer inside the array. */
    uint16_t states[3 << EVF_FSE_MAX_LOG];
    uint8_t description[EVF_TABLE_BYTES];
    size_t description_size;
} evf_fse_table;

/* `counts` has EVF_FSE_SYMBOLS entries, of which fewer than 2^log are not 0. */
void evf_fse_build(evf_fse_table *table, const uint32_t *counts, unsigned log);

static inline uint32_t evf_fse_next(const evf_fse_table *table, uint32_t state, unsigned symbol) {
    return table->next[symbol][state >> table->least_bits[symbol]];
}

/* Symbols are written in reverse order. The last one writes no bits, and only chooses the starting
 * state, which is the symbol's first. */
static inline uint32_t evf_fse_start(const evf_fse_table *table, unsigned symbol) {
    const uint32_t size = 1U << table->log;
    return evf_fse_next(table, size + (0U - table->bits_bias[symbol]) % size, symbol);
}

static inline uint32_t evf_fse_put(evf_bit_writer *writer, const evf_fse_table *table,
                                   uint32_t state, unsigned symbol) {
    evf_put_low_bits(writer, state, (state + table->bits_bias[symbol]) >> EVF_FSE_BIAS_SHIFT);
    return evf_fse_next(table, state, symbol);
}

enum {
    EVF_HUFFMAN_SYMBOLS = 256,
    EVF_HUFFMAN_MAX_BITS = 11 /* Section 4.2.1. */
};

typedef struct {
    uint16_t codes[EVF_HUFFMAN_SYMBOLS];
    uint8_t lengths[EVF_HUFFMAN_SYMBOLS];
    uint8_t description[EVF_TABLE_BYTES];
    size_t description_size; /* This is 0 if the format cannot describe this code. */
} evf_huffman_table;

/* At least two of the EVF_HUFFMAN_SYMBOLS counts must be above 0. */
void evf_huffman_build(evf_huffman_table *table, const uint32_t *counts);
