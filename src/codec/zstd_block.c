#include "codec/zstd_block.h"

#include "codec/chunk_format.h"

/* Compressed literals have two sizes, of `size_bits` each. Format 0 is one stream, the others four.
 */
typedef struct {
    unsigned size_format;
    unsigned size_bits;
} literals_format;

static const literals_format literals_formats[] = {{.size_format = 0, .size_bits = 10},
                                                   {.size_format = 2, .size_bits = 14},
                                                   {.size_format = 3, .size_bits = 18}};

/* These are not fixed by the format. With few sequences, a finer table saves less than its
 * description costs. */
enum {
    FEW_SEQUENCES = 1024,
    COARSE_ACCURACY_LOG = 7
};

/* The length codes and their extra bits, section 3.1.1.3.2.1.1. */
#define TWICE(code) code, code
#define X4(code) TWICE(code), TWICE(code)
#define X8(code) X4(code), X4(code)
#define X16(code) X8(code), X8(code)
#define COUNT8(n) n, (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7
/* clang-format off */
const uint8_t evf_literal_extra_bits[LITERAL_CODES] = {
    X16(0), X4(1), 2, 2, 3, 3, 4, COUNT8(6), 14, 15, 16};
const uint8_t evf_match_extra_bits[MATCH_CODES] = {
    X16(0), X16(0), X4(1), 2, 2, 3, 3, 4, 4, 5, COUNT8(7), 15, 16};
const uint8_t evf_literal_codes[LISTED_LENGTHS] = {
    COUNT8(0), COUNT8(8), TWICE(16), TWICE(17), TWICE(18), TWICE(19), X4(20), X4(21),
    X8(22), X8(23), X16(24), TWICE(X16(25)), TWICE(X16(25))};
const uint8_t evf_match_codes[LISTED_LENGTHS] = {
    COUNT8(0), COUNT8(8), COUNT8(16), COUNT8(24), TWICE(32), TWICE(33), TWICE(34), TWICE(35),
    X4(36), X4(37), X8(38), X8(39), X16(40), X16(41), TWICE(X16(42))};
/* clang-format on */

enum {
    PADDED_MATCH_CODES = 64 /* A power of two makes a row quick to find and to sum. */
};

void evf_block_tables_build(evf_block_tables *tables, const uint32_t *literal_counts,
                            const evf_zstd_sequence *sequences, size_t count) {
    /* Counting pairs of codes takes one addition for each sequence, where two tables take two. */
    uint32_t pairs[LITERAL_CODES][PADDED_MATCH_CODES] = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        pairs[evf_literal_code_of(sequences[i])][evf_match_code_of(sequences[i])]++;
    uint32_t literal_lengths[EVF_FSE_SYMBOLS] = {0}, match_lengths[PADDED_MATCH_CODES] = {0};
    for (size_t literal = 0; literal < LITERAL_CODES; literal++)
        for (size_t match = 0; match < PADDED_MATCH_CODES; match++) {
            literal_lengths[literal] += pairs[literal][match];
            match_lengths[match] += pairs[literal][match];
        }
    const unsigned log = count < FEW_SEQUENCES ? COARSE_ACCURACY_LOG : EVF_FSE_MAX_LOG;
    evf_huffman_build(&tables->literals, literal_counts);
    evf_fse_build(&tables->literal_lengths, literal_lengths, log);
    evf_fse_build(&tables->match_lengths, match_lengths, log);
    tables->literals_sent = false;
    tables->lengths_sent = false;
}

static uint8_t *put_bytes(uint8_t *out, const void *bytes, size_t size) {
    memcpy(out, bytes, size);
    return out + size;
}

static uint8_t *write_four_streams(const evf_huffman_table *table, const uint8_t *literals,
                                   size_t count, uint8_t *out) {
    uint8_t *sizes = out;
    out += JUMP_TABLE_BYTES;
    const size_t quarter = (count + 3) / 4;
    for (size_t i = 0; i < 3; i++) {
        uint8_t *end = EVF_KERNEL(evf_write_literals)(table, literals + i * quarter, quarter, out);
        evf_store16(sizes + 2 * i, (uint16_t)(end - out));
        out = end;
    }
    return EVF_KERNEL(evf_write_literals)(table, literals + 3 * quarter, count - 3 * quarter, out);
}

static uint8_t *write_raw_literals(const uint8_t *literals, size_t count, uint8_t *out) {
    const bool is_short = count < SHORT_RAW_LIMIT;
    const uint64_t header =
        RAW_LITERALS | (is_short ? count << SHORT_RAW_SHIFT
                                 : count << SIZES_SHIFT | LONG_RAW_FORMAT << SIZE_FORMAT_SHIFT);
    return put_bytes(put_bytes(out, &header, is_short ? 1 : LONG_RAW_HEADER_BYTES), literals,
                     count);
}

static uint8_t *write_literals(evf_block_tables *tables, const uint8_t *literals, size_t count,
                               uint8_t *out) {
    const evf_huffman_table *table = &tables->literals;
    if (table->description_size == 0)
        return write_raw_literals(literals, count, out);
    const literals_format *format = literals_formats;
    while (count >> format->size_bits)
        format++;
    const size_t header_size = (SIZES_SHIFT + 2 * format->size_bits) / 8;
    uint8_t *start = out + header_size;
    uint8_t *end =
        put_bytes(start, table->description, tables->literals_sent ? 0 : table->description_size);
    end = format->size_format == 0 ? EVF_KERNEL(evf_write_literals)(table, literals, count, end)
                                   : write_four_streams(table, literals, count, end);
    const uint64_t size = (uint64_t)(end - start);
    if (size >= count)
        return write_raw_literals(literals, count, out);
    const uint64_t header = (tables->literals_sent ? TREELESS_LITERALS : COMPRESSED_LITERALS) |
                            format->size_format << SIZE_FORMAT_SHIFT |
                            (count | size << format->size_bits) << SIZES_SHIFT;
    put_bytes(out, &header, header_size);
    tables->literals_sent = true;
    return end;
}

static uint8_t *write_length_tables(evf_block_tables *tables, uint8_t *out) {
    if (tables->lengths_sent) {
        *out++ = table_modes(REPEAT_MODE, REPEAT_MODE);
        return out;
    }
    tables->lengths_sent = true;
    *out++ = table_modes(FSE_COMPRESSED_MODE, RLE_MODE);
    out = put_bytes(out, tables->literal_lengths.description,
                    tables->literal_lengths.description_size);
    *out++ = REPEAT_OFFSET_CODE;
    return put_bytes(out, tables->match_lengths.description,
                     tables->match_lengths.description_size);
}

uint8_t *evf_write_block(evf_block_tables *tables, const uint8_t *literals, size_t literal_count,
                         const evf_zstd_sequence *sequences, size_t count, uint8_t *out) {
    out = write_literals(tables, literals, literal_count, out);
    if (count >= TWO_BYTE_COUNT)
        *out++ = (uint8_t)(TWO_BYTE_COUNT + (count >> 8));
    *out++ = (uint8_t)count;
    if (count == 0)
        return out;
    return EVF_KERNEL(evf_write_sequences)(&tables->literal_lengths, &tables->match_lengths,
                                           sequences, count, write_length_tables(tables, out));
}
