/* An HDF5 file whose first bytes are replaced by what libhdf5 would have said of one dataset: the
 * address of its header in two bytes, its rank, and a chunk's extent and their number by axis. */
#include "core/util.h"
#include "hdf5/check.h"
#include "hdf5/chunk_index.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 3 + 2 * EVF_H5_MAX_RANK)
        return 0;
    fuzz_file memory = fuzz_file_of(data, size);
    const evf_file file = {.fd = memory.fd, .size = size, .path = memory.path};
    const evf_h5_superblock superblock = {&file, 0, 8, 8, 8, 32, 64, false, 0};
    evf_h5_index_spec spec = {.superblock = &superblock,
                              .header = evf_load16(data),
                              .rank = data[2] % EVF_H5_MAX_RANK + 1U};
    size_t count = 1;
    for (unsigned axis = 0; axis < spec.rank; axis++) {
        spec.chunk_shape[axis] = EVF_MAX(data[3 + 2 * axis], 1U);
        spec.grid[axis] = data[4 + 2 * axis] % (axis ? 5U : 256U);
        count *= spec.grid[axis];
    }
    evf_h5_check_object(&superblock, spec.header, NULL);
    evf_h5_chunk *chunks = calloc(EVF_MAX(count, 1), sizeof *chunks);
    bool found = false;
    FUZZ_CHECK(chunks);
    if (evf_h5_read_index(&spec, chunks, &found, NULL) == EVF_OK)
        for (size_t i = 0; i < count; i++)
            FUZZ_CHECK(chunks[i].size == 0 || (found && chunks[i].address <= size &&
                                               chunks[i].size <= size - chunks[i].address));
    free(chunks);
    fuzz_file_close(&memory);
    return 0;
}
