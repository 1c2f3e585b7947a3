#include "codec/zstd_block.h"

#include "codec/chunk_format.h"

/* Compressed literals have two sizes, of `size_bits` each. Format 0 is one stream, the others four.
 */
typedef struct {
    unsigned size_format;
    unsigned size_bits;
} literals_format;

static const literals_format literals_formats[] = {{0, 10}, {2, 14}, {3, 18}};

/* Our choice: few sequences do not repay the description of a fine table. */
enum {
    FEW_SEQUENCES = 1024,
    COARSE_ACCURACY_LOG = 7
};

enum {
    SMALL_LITERAL_LENGTHS = 64,
    SMALL_MATCH_LENGTHS = 128,
    /* A larger length has the code floor(log2(length)) plus this. */
    LITERAL_CODE_BASE = 19,
    MATCH_CODE_BASE = 36
};

/* The length codes of section 3.1.1.3.2.1.1: a code for each small length, and beyond
 * the tables one for each power of two. A code's extra bits are the length's lowest. */
#define TWICE(code) code, code
#define X4(code) TWICE(code), TWICE(code)
#define X8(code) X4(code), X4(code)
#define X16(code) X8(code), X8(code)
#define COUNT8(n) n, (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7
/* clang-format off */
static const uint8_t literal_codes[SMALL_LITERAL_LENGTHS] = {
    COUNT8(0), COUNT8(8), TWICE(16), TWICE(17), TWICE(18), TWICE(19), X4(20), X4(21), X8(22),
    X8(23), X16(24)};
static const uint8_t match_codes[SMALL_MATCH_LENGTHS] = {
    COUNT8(0), COUNT8(8), COUNT8(16), COUNT8(24), TWICE(32), TWICE(33), TWICE(34), TWICE(35),
    X4(36), X4(37), X8(38), X8(39), X16(40), X16(41), X16(42), X16(42)};
const uint8_t evf_literal_extra_bits[LITERAL_CODES] = {
    X16(0), X4(1), 2, 2, 3, 3, 4, COUNT8(6), 14, 15, 16};
const uint8_t evf_match_extra_bits[MATCH_CODES] = {
    X16(0), X16(0), X4(1), 2, 2, 3, 3, 4, 4, 5, COUNT8(7), 15, 16};
/* clang-format on */

static inline unsigned literal_code(uint32_t length) {
    return length < SMALL_LITERAL_LENGTHS ? literal_codes[length]
                                          : LITERAL_CODE_BASE + evf_floor_log2(length);
}

/* Runs of zeros fall on either side of the table's end at random, so this must not branch. */
static inline unsigned match_code(uint32_t length) {
    const unsigned small = match_codes[length % SMALL_MATCH_LENGTHS];
    const unsigned large = MATCH_CODE_BASE + evf_floor_log2(length | 1);
    const unsigned is_small = -(unsigned)(length < SMALL_MATCH_LENGTHS);
    return (small & is_small) | (large & ~is_small);
}

void evf_block_tables_build(evf_block_tables *tables, const uint32_t *literal_counts,
                            const evf_sequence *sequences, size_t count) {
    uint32_t literal_lengths[EVF_FSE_SYMBOLS] = {0};
    uint32_t match_lengths[EVF_FSE_SYMBOLS] = {0};
    for (size_t i = 0; i < count; i++) {
        literal_lengths[literal_code(sequences[i].literals)]++;
        match_lengths[match_code(sequences[i].match)]++;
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

static uint8_t *write_stream(const evf_huffman_table *table, const uint8_t *literals, size_t count,
                             uint8_t *out) {
    evf_bit_writer writer = {out, 0, 0};
    for (; count % 4 != 0; count--)
        evf_put_bits(&writer, table->codes[literals[count - 1]],
                     table->lengths[literals[count - 1]]);
    evf_flush_bits(&writer);
    for (; count > 0; count -= 4) {
        /* Joining four codes apart from the stream keeps its chain of dependencies short. */
        uint64_t bits = 0;
        unsigned length = 0;
        for (size_t i = count - 4; i < count; i++) {
            bits = bits << table->lengths[literals[i]] | table->codes[literals[i]];
            length += table->lengths[literals[i]];
        }
        evf_put_bits(&writer, bits, length);
        evf_flush_bits(&writer);
    }
    return evf_close_bits(&writer);
}

static uint8_t *write_four_streams(const evf_huffman_table *table, const uint8_t *literals,
                                   size_t count, uint8_t *out) {
    uint8_t *sizes = out;
    out += JUMP_TABLE_BYTES;
    const size_t quarter = (count + 3) / 4;
    for (size_t i = 0; i < 3; i++) {
        uint8_t *end = write_stream(table, literals + i * quarter, quarter, out);
        evf_store16(sizes + 2 * i, (uint16_t)(end - out));
        out = end;
    }
    return write_stream(table, literals + 3 * quarter, count - 3 * quarter, out);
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
    end = format->size_format == 0 ? write_stream(table, literals, count, end)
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

static uint8_t *write_sequences(const evf_block_tables *tables, const evf_sequence *sequences,
                                size_t count, uint8_t *out) {
    evf_bit_writer writer = {out, 0, 0};
    evf_sequence sequence = sequences[count - 1];
    unsigned literals = literal_code(sequence.literals);
    unsigned match = match_code(sequence.match);
    uint32_t literal_state = evf_fse_start(&tables->literal_lengths, literals);
    uint32_t match_state = evf_fse_start(&tables->match_lengths, match);
    for (size_t i = count - 1;;) {
        evf_put_low_bits(&writer, sequence.literals, evf_literal_extra_bits[literals]);
        evf_put_low_bits(&writer, sequence.match, evf_match_extra_bits[match]);
        evf_flush_bits(&writer);
        if (i == 0)
            break;
        sequence = sequences[--i];
        literals = literal_code(sequence.literals);
        match = match_code(sequence.match);
        match_state = evf_fse_put(&writer, &tables->match_lengths, match_state, match);
        literal_state = evf_fse_put(&writer, &tables->literal_lengths, literal_state, literals);
    }
    evf_put_low_bits(&writer, match_state, tables->match_lengths.log);
    evf_put_low_bits(&writer, literal_state, tables->literal_lengths.log);
    return evf_close_bits(&writer);
}

uint8_t *evf_write_block(evf_block_tables *tables, const uint8_t *literals, size_t literal_count,
                         const evf_sequence *sequences, size_t count, uint8_t *out) {
    out = write_literals(tables, literals, literal_count, out);
    if (count >= TWO_BYTE_COUNT)
        *out++ = (uint8_t)(TWO_BYTE_COUNT + (count >> 8));
    *out++ = (uint8_t)count;
    if (count == 0)
        return out;
    return write_sequences(tables, sequences, count, write_length_tables(tables, out));
}
