#include "codec/chunk_encoder.h"

#include <stdlib.h>
#include <zstd.h>

#include "codec/zstd_block.h"
#include "core/cpu.h"
#include "core/memory.h"
#include "represent/stack_kernels.h"

enum {
    /* Short of zstd's 128 KiB by enough that a block which does not shrink still fits in it. */
    BLOCK_CELLS = 127 << 10,
    /* Shorter runs of zeros cost less as literals, at one bit each. */
    SHORTEST_RUN = 8,
    /* Blocks share entropy tables until a group holds this much. */
    GROUP_BLOCKS = 64,
    GROUP_LITERALS = 1 << 16,
    MAX_LITERALS = GROUP_LITERALS + BLOCK_CELLS + 1,
    MAX_SEQUENCES = GROUP_LITERALS + BLOCK_CELLS / SHORTEST_RUN + 2,
    BLOSC_HEADER = 24,
    FRAME_HEADER = 10,
    BLOCK_HEADER = 3
};

typedef struct {
    uint32_t cells;
    uint32_t literal_count; /* 0: all its cells are 0. */
    uint32_t sequence_count;
} block;

struct evf_chunk_encoder {
    uint32_t size;
    uint32_t block_start; /* The cell at which the open block starts. */
    uint32_t position;    /* The first cell that has no token yet. */

    /* The group of blocks that is not written yet. */
    block blocks[GROUP_BLOCKS];
    size_t block_count;
    size_t literal_count;
    size_t sequence_count;
    size_t matched_literals; /* Those before the last sequence's match, or in closed blocks. */
    size_t closed_literals;
    size_t closed_sequences;
    uint32_t value_counts[256];
    uint8_t literals[MAX_LITERALS]; /* Kept at 0 beyond literal_count. */
    evf_sequence sequences[MAX_SEQUENCES];

    uint8_t *chunk;
    size_t chunk_size;
    size_t chunk_capacity;
};

evf_status evf_chunk_encoder_create(uint32_t size, evf_chunk_encoder **encoder, evf_error *err) {
    *encoder = calloc(1, sizeof **encoder);
    if (!*encoder)
        return evf_fail_memory(err);
    (*encoder)->size = size;
    (*encoder)->chunk_size = BLOSC_HEADER + FRAME_HEADER;
    return EVF_OK;
}

void evf_chunk_encoder_destroy(evf_chunk_encoder *encoder) {
    if (encoder)
        free(encoder->chunk);
    free(encoder);
}

/* For each cell: the zeros before it, as literals or as one literal and a match; then its value. */
static void tokenize(evf_chunk_encoder *restrict self, const uint32_t *restrict indices,
                     const uint8_t *restrict values, size_t count) {
    uint32_t position = self->position;
    size_t literals = self->literal_count;
    size_t matched = self->matched_literals;
    size_t sequences = self->sequence_count;
    for (size_t i = 0; i < count; i++) {
        const uint32_t zeros = indices[i] - position;
        /* All ones for a run: a branch here would be mispredicted for one cell in three. */
        const size_t is_run = -(size_t)(zeros >= SHORTEST_RUN);
        literals += zeros - ((zeros - 1) & is_run);
        const size_t unmatched = literals - matched;
        self->sequences[sequences] =
            (evf_sequence){(uint32_t)unmatched, zeros - 1 - EVF_SHORTEST_MATCH};
        sequences -= is_run;
        matched += unmatched & is_run;
        self->literals[literals++] = values[i];
        self->value_counts[values[i]]++;
        position = indices[i] + 1;
    }
    self->position = position;
    self->literal_count = literals;
    self->matched_literals = matched;
    self->sequence_count = sequences;
}

static void build_tables(evf_chunk_encoder *self, evf_block_tables *tables) {
    size_t values = 0;
    for (size_t value = 1; value < 256; value++)
        values += self->value_counts[value];
    self->value_counts[0] = (uint32_t)(self->literal_count - values) + 1;
    evf_block_tables_build(tables, self->value_counts, self->sequences, self->sequence_count);
}

static evf_status write_group(evf_chunk_encoder *self, evf_error *err) {
    enum {
        REPEATED_BYTE = 1,
        COMPRESSED = 2
    };
    evf_block_tables tables;
    if (self->literal_count > 0)
        build_tables(self, &tables);
    const uint8_t *literals = self->literals;
    const evf_sequence *sequences = self->sequences;
    for (size_t i = 0; i < self->block_count; i++) {
        const block b = self->blocks[i];
        const size_t room = BLOCK_HEADER + evf_block_bound(b.literal_count, b.sequence_count);
        EVF_TRY(evf_reserve(&self->chunk, &self->chunk_capacity, self->chunk_size + room, 1, err));
        uint8_t *body = self->chunk + self->chunk_size + BLOCK_HEADER;
        size_t size = 1;
        uint32_t header = b.cells << 3 | REPEATED_BYTE << 1;
        *body = 0;
        if (b.literal_count > 0) {
            size = (size_t)(evf_write_block(&tables, literals, b.literal_count, sequences,
                                            b.sequence_count, body) -
                            body);
            header = (uint32_t)size << 3 | COMPRESSED << 1;
        }
        header |= i + 1 == self->block_count && self->block_start == self->size;
        memcpy(body - BLOCK_HEADER, &header, BLOCK_HEADER);
        self->chunk_size += BLOCK_HEADER + size;
        literals += b.literal_count;
        sequences += b.sequence_count;
    }
    memset(self->literals, 0, self->literal_count);
    memset(self->value_counts, 0, sizeof self->value_counts);
    self->block_count = self->literal_count = self->sequence_count = 0;
    self->matched_literals = self->closed_literals = self->closed_sequences = 0;
    return EVF_OK;
}

static uint32_t block_end(const evf_chunk_encoder *self) {
    return EVF_MIN(self->block_start + BLOCK_CELLS, self->size);
}

static evf_status close_block(evf_chunk_encoder *self, evf_error *err) {
    const uint32_t end = block_end(self);
    if (self->position > self->block_start) {
        /* The last zeros, as those before a cell of 0 that is then taken back. */
        tokenize(self, &end, &(uint8_t){0}, 1);
        self->literal_count--;
    }
    self->blocks[self->block_count++] =
        (block){end - self->block_start, (uint32_t)(self->literal_count - self->closed_literals),
                (uint32_t)(self->sequence_count - self->closed_sequences)};
    self->matched_literals = self->closed_literals = self->literal_count;
    self->closed_sequences = self->sequence_count;
    self->position = self->block_start = end;
    const bool full = self->block_count == GROUP_BLOCKS || self->literal_count >= GROUP_LITERALS;
    return full || end == self->size ? write_group(self, err) : EVF_OK;
}

evf_status evf_chunk_encoder_add(void *encoder, const uint32_t *indices, const uint8_t *values,
                                 size_t count, evf_error *err) {
    evf_chunk_encoder *self = encoder;
    if (count > 0 && indices[count - 1] >= self->size)
        return evf_fail(err, EVF_BACKEND, "the back end returned a cell outside the window");
    while (count > 0) {
        const uint32_t end = block_end(self);
        size_t inside = count;
        while (inside > 0 && indices[inside - 1] >= end)
            inside--;
        tokenize(self, indices, values, inside);
        indices += inside;
        values += inside;
        count -= inside;
        if (count > 0)
            EVF_TRY(close_block(self, err));
    }
    return EVF_OK;
}

evf_status evf_chunk_encoder_add_dense(evf_chunk_encoder *encoder, const uint8_t *window,
                                       evf_error *err) {
    enum {
        PIECE = 4096
    };
    uint32_t indices[PIECE + EVF_STACK_SLACK];
    uint8_t values[PIECE];
    for (uint32_t first = 0; first < encoder->size; first += PIECE) {
        const size_t count = EVF_KERNEL(evf_list_nonzero)(
            window + first, EVF_MIN(encoder->size - first, (uint32_t)PIECE), first, indices);
        for (size_t i = 0; i < count; i++)
            values[i] = window[indices[i]];
        EVF_TRY(evf_chunk_encoder_add(encoder, indices, values, count, err));
    }
    return EVF_OK;
}

/* Blosc takes a stream as long as its block for raw bytes, and allows none longer. */
static evf_status store_raw(evf_chunk_encoder *self, evf_error *err) {
    uint8_t *raw = malloc(self->size);
    if (!raw)
        return evf_fail_memory(err);
    uint8_t *frame = self->chunk + BLOSC_HEADER;
    const size_t size = ZSTD_decompress(raw, self->size, frame, self->chunk_size - BLOSC_HEADER);
    memcpy(frame, raw, size == self->size ? size : 0);
    free(raw);
    self->chunk_size = BLOSC_HEADER + (size_t)self->size;
    return size == self->size ? EVF_OK : evf_fail(err, EVF_CORRUPT, "cannot encode a window");
}

evf_status evf_chunk_encoder_finish(evf_chunk_encoder *encoder, const uint8_t **chunk, size_t *size,
                                    evf_error *err) {
    while (encoder->block_start < encoder->size)
        EVF_TRY(close_block(encoder, err));
    /* zstd's magic number, "a four-byte content size follows", and a window of 128 KiB. */
    static const uint8_t frame_start[] = {0x28, 0xB5, 0x2F, 0xFD, 0x80, 0x38};
    memcpy(encoder->chunk + BLOSC_HEADER, frame_start, sizeof frame_start);
    evf_store32(encoder->chunk + BLOSC_HEADER + sizeof frame_start, encoder->size);
    if (encoder->chunk_size - BLOSC_HEADER >= encoder->size)
        EVF_TRY(store_raw(encoder, err));

    const uint32_t total = (uint32_t)encoder->chunk_size;
    /* Versions 2 and 1, zstd without splitting or shuffling, one-byte items; the sizes of the
     * data, of its one block and of the chunk; the block's offset, and its length. */
    const uint32_t header[] = {0x01900102, encoder->size,    encoder->size,
                               total,      BLOSC_HEADER - 4, total - BLOSC_HEADER};
    memcpy(encoder->chunk, header, sizeof header);
    *chunk = encoder->chunk;
    *size = total;
    encoder->chunk_size = BLOSC_HEADER + FRAME_HEADER;
    encoder->position = encoder->block_start = 0;
    return EVF_OK;
}
