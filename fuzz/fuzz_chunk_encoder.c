/* A window, which stock Blosc must read back from our encoder's chunk. Byte 0 is the number of
 * parts less one. Then each four bytes are a run of cells: a gap's mantissa; its exponent and the
 * run's; the first value; and what each cell adds to it. */
#include "codec/blosc_chunk.h"
#include "codec/chunk_encoder.h"
#include "core/util.h"
#include "support.h"

enum {
    MOST_CELLS = 1 << 19,
    RUN_BYTES = 4
};

static uint32_t fill(const uint8_t *runs, size_t count, uint8_t *window) {
    uint32_t at = 0;
    for (const uint8_t *run = runs; run < runs + count * RUN_BYTES; run += RUN_BYTES) {
        const uint32_t gap = (uint32_t)run[0] << (run[1] & 15) % 11;
        const uint32_t cells = 1U << (run[1] >> 4);
        /* A run with an odd step has gaps of its own, and so many sequences. */
        const uint32_t stride = run[3] % 2 ? 1U + run[0] % 16 : 1;
        at = EVF_MIN(at + gap, (uint32_t)MOST_CELLS);
        for (uint32_t i = 0; i < cells && at < MOST_CELLS; i++, at += stride)
            window[at] = (uint8_t)(run[2] + i * (run[3] / 2U));
    }
    return EVF_MIN(at, (uint32_t)MOST_CELLS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 1 + RUN_BYTES)
        return 0;
    static uint8_t window[MOST_CELLS], decoded[MOST_CELLS];
    const uint32_t cells = fill(data + 1, (size - 1) / RUN_BYTES, window);
    const uint32_t part_size = (uint32_t)evf_divide_up(cells, 1U + data[0]);
    evf_chunk_encoder *encoder = NULL;
    FUZZ_CHECK(evf_chunk_encoder_create_in_parts(cells, part_size, &encoder, NULL) == EVF_OK);
    /* The second window shows what the first left behind. */
    for (int round = 0; round < 2; round++) {
        const uint8_t *chunk = NULL;
        size_t chunk_size = 0;
        FUZZ_CHECK(evf_chunk_encoder_add_dense(encoder, window, NULL) == EVF_OK &&
                   evf_chunk_encoder_finish(encoder, &chunk, &chunk_size, NULL) == EVF_OK);
        FUZZ_CHECK(evf_blosc_decode_stock(chunk, chunk_size, decoded, cells, NULL) == EVF_OK);
        FUZZ_CHECK(memcmp(decoded, window, cells) == 0);
        memset(window, 0, round ? cells : cells / 2);
    }
    evf_chunk_encoder_destroy(encoder);
    return 0;
}
