/* A stored chunk. Bytes 0 and 1 pick two filters, 2 is the shuffle's item size, and 3 and 4 are the
 * size that the chunk should decode to. */
#include "codec/ecf.h"
#include "core/util.h"
#include "hdf5/filters.h"
#include "hdf5/types.h"
#include "support.h"

enum {
    HEAD_BYTES = 5
};

static const unsigned filter_ids[] = {0,          EVF_H5_GZIP,  EVF_H5_SHUFFLE, EVF_H5_FLETCHER32,
                                      EVF_H5_LZF, EVF_H5_BLOSC, EVF_H5_LZ4,     EVF_H5_ZSTD,
                                      EVF_H5_ECF};

static bool ecf_can_hold(const evf_events *events) {
    for (size_t i = 0; i < events->count; i++)
        if (events->t[i] < (i ? events->t[i - 1] : 0) || events->x[i] > EVF_ECF_MAX_COORDINATE)
            return false;
    return events->count > 0;
}

/* What decodes must survive our own encoder. */
static void fuzz_ecf(const uint8_t *chunk, size_t size) {
    const size_t count = evf_ecf_count(chunk, size);
    if (count > EVF_ECF_MAX_EVENTS)
        return;
    evf_events events, again;
    const evf_events none = {0};
    uint8_t *encoded = malloc(evf_ecf_bound(count));
    FUZZ_CHECK(encoded && evf_events_allocate(&events, count, EVF_COLUMNS_ALL, NULL) == EVF_OK &&
               evf_events_allocate(&again, count, EVF_COLUMNS_ALL, NULL) == EVF_OK);
    if (evf_ecf_decode(chunk, size, &events, NULL) == EVF_OK && ecf_can_hold(&events)) {
        const size_t encoded_size = evf_ecf_encode(&events, &none, encoded);
        FUZZ_CHECK(evf_ecf_decode(encoded, encoded_size, &again, NULL) == EVF_OK);
        for (size_t i = 0; i < count; i++)
            FUZZ_CHECK(fuzz_same_event(&events, i, &again, i));
    }
    evf_events_free(&events);
    evf_events_free(&again);
    free(encoded);
}

static void fuzz_filters(const evf_h5_filters *filters, evf_shuffled chunk, size_t size) {
    evf_codecs codecs = {0};
    evf_buffer buffers[2] = {0};
    if (evf_h5_filters_undo(filters, 0, size, &codecs, buffers, &chunk, NULL) == EVF_OK) {
        uint8_t *whole = malloc(size), *part = malloc(size - size / 3);
        FUZZ_CHECK(whole && part && chunk.size == size);
        evf_unshuffle(&chunk, 0, size, whole);
        evf_unshuffle(&chunk, size / 3, size - size / 3, part);
        FUZZ_CHECK(memcmp(whole + size / 3, part, size - size / 3) == 0);
        free(whole);
        free(part);
    }
    evf_buffer_release(&buffers[0]);
    evf_buffer_release(&buffers[1]);
    evf_codecs_release(&codecs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < HEAD_BYTES || evf_load16(data + 3) == 0)
        return 0;
    evf_h5_filters filters = {.shuffled_item_size = data[2]};
    for (size_t i = 0; i < 2; i++)
        if (filter_ids[data[i] % EVF_COUNT_OF(filter_ids)])
            filters.ids[filters.count++] = filter_ids[data[i] % EVF_COUNT_OF(filter_ids)];
    const evf_shuffled chunk = {.bytes = data + HEAD_BYTES, .size = size - HEAD_BYTES};
    if (filters.ids[0] == EVF_H5_ECF)
        fuzz_ecf(chunk.bytes, chunk.size);
    else
        fuzz_filters(&filters, chunk, evf_load16(data + 3));
    return 0;
}
