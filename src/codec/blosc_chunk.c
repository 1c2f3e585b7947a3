#include "codec/blosc_chunk.h"

#include <blosc.h>

#include "core/error.h"

enum {
    /* Blosc's own choice at level 1, 32 KiB, spends more on starting zstd, and packs worse. */
    BLOCK_BYTES = 128 << 10
};

size_t evf_blosc_bound(size_t size) {
    return size + BLOSC_MAX_OVERHEAD;
}

evf_status evf_blosc_encode(const void *bytes, size_t size, size_t item_size, void *chunk,
                            size_t *chunk_size, evf_error *err) {
    if (size > BLOSC_MAX_BUFFERSIZE)
        return evf_fail(err, EVF_INVALID, "a chunk of %zu bytes exceeds Blosc's limit of 2 GiB",
                        size);
    const int written = blosc_compress_ctx(1, BLOSC_SHUFFLE, item_size, size, bytes, chunk,
                                           evf_blosc_bound(size), "zstd", BLOCK_BYTES, 1);
    if (written <= 0)
        return evf_fail(err, EVF_UNSUPPORTED, "libblosc cannot compress with zstd (error %d)",
                        written);
    *chunk_size = (size_t)written;
    return EVF_OK;
}

evf_status evf_blosc_decode_stock(const void *chunk, size_t chunk_size, void *bytes, size_t size,
                                  evf_error *err) {
    size_t stated = 0;
    if (blosc_cbuffer_validate(chunk, chunk_size, &stated) != 0 || stated != size)
        return evf_fail(err, EVF_CORRUPT, "Blosc refuses its header, so h5py cannot read it");
    const int decoded = blosc_decompress_ctx(chunk, bytes, size, 1);
    if (decoded < 0 || (size_t)decoded != size)
        return evf_fail(err, EVF_CORRUPT,
                        "Blosc cannot decode it (error %d), so h5py cannot read it", decoded);
    return EVF_OK;
}
