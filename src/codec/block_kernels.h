/* The chunk encoder's inner loops, in the order in which a cell passes through them. */
#pragma once

#include "codec/entropy.h"
#include "core/cpu.h"

enum {
    EVF_SHORTEST_MATCH = 3, /* RFC 8878, section 3.1.1.3.2.1.1. */
    /* Shorter runs of zeros cost less as literals, at one bit each. */
    EVF_SHORTEST_RUN = 8,
    /* The kernels may read and write this many items past the last literal, run or sequence. */
    EVF_TOKEN_SLACK = 128,
    EVF_SEQUENCE_BATCH = 16,
    EVF_DENSE_CELLS = 4096 /* The most cells for one call of evf_tokenize_dense. */
};

/* A window's cells in zstd's terms: literals, and runs of zeros between them. */
typedef struct {
    uint32_t position; /* The first cell that has no token yet. */
    uint32_t literal_count;
    uint32_t run_count;
    uint8_t *literals;      /* Beyond `literal_count`, these are kept at 0. */
    uint32_t *run_places;   /* The number of literals before each run's match. */
    uint32_t *run_matches;  /* The length of each run's match, less EVF_SHORTEST_MATCH. */
    uint32_t *value_counts; /* How many cells have each value. */
} evf_tokens;

/* Adds tokens for each non-zero cell. The zeros before it become literals or, if there are many,
 * one literal and a match. Then its value becomes a literal. */
EVF_DECLARE_KERNEL(void, evf_tokenize,
                   (evf_tokens * tokens, const uint32_t *indices, const uint8_t *values,
                    size_t count));

/* Does the same for those of `count` cells that are not zero. The first has the index `base`. */
EVF_DECLARE_KERNEL(void, evf_tokenize_dense,
                   (evf_tokens * tokens, const uint8_t *cells, size_t count, uint32_t base));

/* A sequence is some literals followed by a match. This holds their two lengths as the codes of
 * section 3.1.1.3.2.1.1. */
typedef struct {
    uint32_t extra; /* The literal length's extra bits, and above them the match length's. */
    /* From the lowest byte up: the literal code, the match code, and the number of extra bits. */
    uint32_t codes;
} evf_zstd_sequence;

static inline uint8_t evf_literal_code_of(evf_zstd_sequence sequence) {
    return (uint8_t)sequence.codes;
}

static inline uint8_t evf_match_code_of(evf_zstd_sequence sequence) {
    return (uint8_t)(sequence.codes >> 8);
}

/* Turns runs into sequences. Sequence i has the literals from `places[i]` to `places[i + 1]`. All
 * lengths must be below 2^17. */
EVF_DECLARE_KERNEL(void, evf_code_runs,
                   (const uint32_t *places, const uint32_t *matches, size_t count,
                    evf_zstd_sequence *sequences));

/* These write one whole bit stream, and return the byte after it. There is at least one sequence.
 */
EVF_DECLARE_KERNEL(uint8_t *, evf_write_literals,
                   (const evf_huffman_table *table, const uint8_t *literals, size_t count,
                    uint8_t *out));
EVF_DECLARE_KERNEL(uint8_t *, evf_write_sequences,
                   (const evf_fse_table *literal_lengths, const evf_fse_table *match_lengths,
                    const evf_zstd_sequence *sequences, size_t count, uint8_t *out));

/* Puts literals into a stream, the last first. */
static inline void evf_put_literals(evf_bit_writer *writer, const evf_huffman_table *table,
                                    const uint8_t *literals, size_t count) {
    for (; count % 4 != 0; count--)
        evf_put_bits(writer, table->codes[literals[count - 1]],
                     table->lengths[literals[count - 1]]);
    evf_flush_bits(writer);
    for (; count > 0; count -= 4) {
        /* Joining four codes apart from the stream keeps its chain of dependencies short. */
        uint64_t bits = 0;
        unsigned length = 0;
        for (size_t i = count - 4; i < count; i++) {
            bits = bits << table->lengths[literals[i]] | table->codes[literals[i]];
            length += table->lengths[literals[i]];
        }
        evf_put_bits(writer, bits, length);
        evf_flush_bits(writer);
    }
}

/* A stream of sequences, into which the last one goes first. */
typedef struct {
    evf_bit_writer bits;
    const evf_fse_table *literal_lengths;
    const evf_fse_table *match_lengths;
    uint32_t literal_state;
    uint32_t match_state;
} evf_sequence_writer;

static inline void evf_put_extra_bits(evf_bit_writer *bits, evf_zstd_sequence sequence) {
    evf_put_bits(bits, sequence.extra, sequence.codes >> 16);
    evf_flush_bits(bits);
}

static inline evf_sequence_writer evf_open_sequences(const evf_fse_table *literal_lengths,
                                                     const evf_fse_table *match_lengths,
                                                     evf_zstd_sequence last, uint8_t *out) {
    evf_sequence_writer writer = {
        .bits = {out, 0, 0},
        .literal_lengths = literal_lengths,
        .match_lengths = match_lengths,
        .literal_state = evf_fse_start(literal_lengths, evf_literal_code_of(last)),
        .match_state = evf_fse_start(match_lengths, evf_match_code_of(last))};
    evf_put_extra_bits(&writer.bits, last);
    return writer;
}

static inline void evf_put_sequence(evf_sequence_writer *writer, evf_zstd_sequence sequence) {
    writer->match_state = evf_fse_put(&writer->bits, writer->match_lengths, writer->match_state,
                                      evf_match_code_of(sequence));
    writer->literal_state = evf_fse_put(&writer->bits, writer->literal_lengths,
                                        writer->literal_state, evf_literal_code_of(sequence));
    evf_put_extra_bits(&writer->bits, sequence);
}

static inline uint8_t *evf_close_sequences(evf_sequence_writer *writer) {
    evf_put_low_bits(&writer->bits, writer->match_state, writer->match_lengths->log);
    evf_put_low_bits(&writer->bits, writer->literal_state, writer->literal_lengths->log);
    return evf_close_bits(&writer->bits);
}
