/* The parts of Blosc's and zstd's formats that our chunks use, for their encoder and decoder. */
#pragma once

#include <blosc.h>
#include <stdint.h>

/* Blosc's chunk (README_CHUNK_FORMAT.rst of c-blosc) is this header, the offset of each part, and
 * then each part's length and bytes. Blosc calls the parts blocks; here that word is zstd's. */
typedef struct {
    uint8_t version;
    uint8_t codec_version;
    uint8_t flags;
    uint8_t item_size;
    uint32_t size;
    uint32_t part_size;
    uint32_t chunk_size;
} blosc_header;

enum {
    BLOSC_UNSPLIT = 0x10,
    BLOSC_CODEC_SHIFT = 5,
    PART_OFFSET_BYTES = 4,
    PART_LENGTH_BYTES = 4
};

/* A part is one zstd frame: the magic number, two descriptors, and the content's size. */
enum {
    FOUR_BYTE_CONTENT_SIZE = 2 << 6,    /* Frame_Header_Descriptor, RFC 8878 section 3.1.1.1.1. */
    WINDOW_OF_128_KIB = (17 - 10) << 3, /* Window_Descriptor, section 3.1.1.1.2. */
    FRAME_HEADER_BYTES = 10
};

/* The Block_Header, section 3.1.1.2. */
enum {
    BLOCK_HEADER_BYTES = 3,
    LAST_BLOCK = 1,
    RLE_BLOCK = 1 << 1,
    COMPRESSED_BLOCK = 2 << 1,
    BLOCK_SIZE_SHIFT = 3
};

static inline blosc_header blosc_header_of(uint32_t size, uint32_t part_size, uint32_t chunk_size) {
    return (blosc_header){.version = BLOSC_VERSION_FORMAT,
                          .codec_version = BLOSC_ZSTD_VERSION_FORMAT,
                          .flags = BLOSC_ZSTD_FORMAT << BLOSC_CODEC_SHIFT | BLOSC_UNSPLIT,
                          .item_size = 1,
                          .size = size,
                          .part_size = part_size,
                          .chunk_size = chunk_size};
}

/* The Literals_Section_Header, RFC 8878 section 3.1.1.3.1.1: a type, a size format, and sizes. */
enum {
    RAW_LITERALS = 0,
    COMPRESSED_LITERALS = 2,
    TREELESS_LITERALS = 3,
    SIZE_FORMAT_SHIFT = 2,
    SIZES_SHIFT = 4,

    /* Raw literals: a 5-bit size in one byte, or a 20-bit size in three. */
    SHORT_RAW_SHIFT = 3,
    SHORT_RAW_LIMIT = 1 << 5,
    LONG_RAW_FORMAT = 3,
    LONG_RAW_HEADER_BYTES = 3,

    /* The sizes of the first three of four streams (section 3.1.1.3.1.6). */
    JUMP_TABLE_BYTES = 6
};

/* The Sequences_Section_Header, section 3.1.1.3.2.1: their number, and a mode for each table. */
enum {
    TWO_BYTE_COUNT = 128, /* A count this large takes two bytes, and this is added to the first. */
    RLE_MODE = 1,
    FSE_COMPRESSED_MODE = 2,
    REPEAT_MODE = 3,
    LITERAL_LENGTHS_MODE_SHIFT = 6,
    OFFSETS_MODE_SHIFT = 4,
    MATCH_LENGTHS_MODE_SHIFT = 2,
    /* Repeats the last offset, which is 1 when a frame starts (section 3.1.1.5). It has no bits. */
    REPEAT_OFFSET_CODE = 0
};

static inline uint8_t table_modes(unsigned of_lengths, unsigned of_offsets) {
    return (uint8_t)(of_lengths << LITERAL_LENGTHS_MODE_SHIFT | of_offsets << OFFSETS_MODE_SHIFT |
                     of_lengths << MATCH_LENGTHS_MODE_SHIFT);
}

/* The extra bits of each length code, section 3.1.1.3.2.1.1. */
enum {
    LITERAL_CODES = 36,
    MATCH_CODES = 53,
    LISTED_LENGTHS = 128
};

extern const uint8_t evf_literal_extra_bits[LITERAL_CODES];
extern const uint8_t evf_match_extra_bits[MATCH_CODES];
/* The codes of the shortest lengths. Those of matches count from the shortest match. */
extern const uint8_t evf_literal_codes[LISTED_LENGTHS];
extern const uint8_t evf_match_codes[LISTED_LENGTHS];
