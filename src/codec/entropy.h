/* Zstandard's two entropy coders (RFC 8878, section 4), for writing only. */
#ifndef EVF_CODEC_ENTROPY_H
#define EVF_CODEC_ENTROPY_H

#include "core/util.h"

/* Takes 56 bits between flushes. A flush stores 8 bytes, so buffers need that much slack. */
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
    EVF_FSE_SYMBOLS = 53,
    EVF_FSE_MAX_LOG = 9,
    EVF_TABLE_BYTES = 272
};

typedef struct {
    unsigned log;
    struct {
        uint32_t bits_bias; /* (state + bits_bias) >> 16 bits are written. */
        int32_t next_bias;
    } symbols[EVF_FSE_SYMBOLS];
    uint16_t next[1 << EVF_FSE_MAX_LOG];
    uint8_t description[EVF_TABLE_BYTES];
    size_t description_size;
} evf_fse_table;

/* `counts` has EVF_FSE_SYMBOLS entries, of which fewer than 2^log are not 0. */
void evf_fse_build(evf_fse_table *table, const uint32_t *counts, unsigned log);

/* Symbols go in last first; the last one only chooses the state. */
static inline uint32_t evf_fse_start(const evf_fse_table *table, unsigned symbol) {
    const uint32_t bias = table->symbols[symbol].bits_bias;
    const uint32_t bits = (bias + (1U << 15)) >> 16;
    return table->next[(int32_t)(((bits << 16) - bias) >> bits) + table->symbols[symbol].next_bias];
}

static inline uint32_t evf_fse_put(evf_bit_writer *writer, const evf_fse_table *table,
                                   uint32_t state, unsigned symbol) {
    const uint32_t bits = (state + table->symbols[symbol].bits_bias) >> 16;
    evf_put_low_bits(writer, state, bits);
    return table->next[(int32_t)(state >> bits) + table->symbols[symbol].next_bias];
}

enum {
    EVF_HUFFMAN_MAX_BITS = 11
};

typedef struct {
    uint16_t codes[256];
    uint8_t lengths[256];
    uint8_t description[EVF_TABLE_BYTES];
    size_t description_size; /* 0 when the format cannot describe this code. */
} evf_huffman_table;

/* At least two of the 256 counts are not 0. */
void evf_huffman_build(evf_huffman_table *table, const uint32_t *counts);

#endif
