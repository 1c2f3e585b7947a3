/* A stored window's chunk. Whatever cells come out of it ascend, and lie inside the window. */
#include "codec/chunk_decoder.h"
#include "core/util.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 8)
        return 0;
    const size_t cells = evf_load32(data + 4);
    evf_chunk_decoder *decoder = NULL;
    FUZZ_CHECK(evf_chunk_decoder_create(&decoder, NULL) == EVF_OK);
    const uint32_t *indices = NULL;
    const uint8_t *values = NULL;
    size_t count = 0, next = 0;
    if (evf_chunk_decoder_begin(decoder, data, size, cells))
        while (evf_chunk_decoder_next(decoder, &indices, &values, &count) == EVF_CHUNK_CELLS)
            for (size_t i = 0; i < count; next = indices[i++] + 1)
                FUZZ_CHECK(indices[i] >= next && indices[i] < cells && values[i] != 0);
    evf_chunk_decoder_destroy(decoder);
    return 0;
}
