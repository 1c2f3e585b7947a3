/* Writes a window as an ordinary Blosc chunk with zstd, from its non-zero cells alone.
 *
 * A window is nearly all zeros. Every run of them becomes a match at offset 1, so there is no
 * search for matches, and the cost follows the events rather than the tensor. */
#ifndef EVF_CODEC_CHUNK_ENCODER_H
#define EVF_CODEC_CHUNK_ENCODER_H

#include "evflux/core.h"

/* For one thread at a time. After a failure it may only be destroyed. */
typedef struct evf_chunk_encoder evf_chunk_encoder;

/* For windows of `size` bytes, from 1 to 2^30. */
evf_status evf_chunk_encoder_create(uint32_t size, evf_chunk_encoder **encoder, evf_error *err);
void evf_chunk_encoder_destroy(evf_chunk_encoder *encoder);

/* An evf_cell_sink. */
evf_status evf_chunk_encoder_add(void *encoder, const uint32_t *indices, const uint8_t *values,
                                 size_t count, evf_error *err);

/* Adds all cells of a window at once. */
evf_status evf_chunk_encoder_add_dense(evf_chunk_encoder *encoder, const uint8_t *window,
                                       evf_error *err);

/* Ends the window. The chunk is valid until the next call. */
evf_status evf_chunk_encoder_finish(evf_chunk_encoder *encoder, const uint8_t **chunk, size_t *size,
                                    evf_error *err);

#endif
