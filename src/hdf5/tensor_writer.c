#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/error.h"
#include "hdf5/tensor_file.h"
#include "hdf5/writer.h"

struct evf_tensor_writer {
    evf_h5_writer *file;
    uint64_t windows;
};

/* Such as "u1 1200 20 360 640". */
static evf_status state_shape(evf_tensor_writer *self, const evf_tensor_shape *shape,
                              evf_number cell, evf_error *err) {
    char text[96];
    snprintf(text, sizeof text, "%c%u %" PRIu64 " %u %u %u", cell.kind, cell.size, shape->windows,
             shape->channels, shape->height, shape->width);
    return evf_tensor_writer_set_text(self, EVF_HOLLOW_SHAPE_ATTRIBUTE, text, err);
}

evf_status evf_tensor_writer_create(const char *path, const evf_tensor_shape *shape,
                                    evf_tensor_writer **writer, evf_error *err) {
    *writer = NULL;
    evf_tensor_writer *self = calloc(1, sizeof *self);
    if (!self)
        return evf_fail_memory(err);
    self->windows = shape->is_hollow ? 0 : shape->windows;
    const evf_number byte = {shape->is_signed ? 'i' : 'u', false, 1};
    const evf_h5_member cell = {.type = shape->cell.size ? shape->cell : byte};
    const evf_h5_dataset_spec spec = {
        .path = "data",
        .members = &cell,
        .member_count = 1,
        .item_size = cell.type.size,
        .rank = 4,
        .shape = {shape->windows, shape->channels, shape->height, shape->width},
        .chunk_rows = 1,
        .encoding = EVF_H5_WRITE_BLOSC};
    evf_status status = evf_h5_writer_create(path, path, &self->file, err);
    if (status == EVF_OK)
        status = shape->is_hollow ? state_shape(self, shape, cell.type, err)
                                  : evf_h5_writer_add(self->file, &spec, err);
    if (status == EVF_OK)
        *writer = self;
    else
        evf_tensor_writer_close(self, NULL);
    return status;
}

evf_status evf_tensor_writer_put(evf_tensor_writer *writer, uint64_t window, const void *chunk,
                                 size_t size, evf_error *err) {
    if (window >= writer->windows)
        return evf_fail(err, EVF_INVALID, "window %" PRIu64 " lies beyond the %" PRIu64 " declared",
                        window, writer->windows);
    return evf_h5_writer_put(writer->file, 0, window, 1, chunk, size, err);
}

evf_status evf_tensor_writer_set_text(evf_tensor_writer *writer, const char *name,
                                      const char *value, evf_error *err) {
    return evf_h5_writer_set_text(writer->file, "/", name, value, err);
}

evf_status evf_tensor_writer_set_int(evf_tensor_writer *writer, const char *name, int64_t value,
                                     evf_error *err) {
    return evf_h5_writer_set_int(writer->file, "/", name, value, err);
}

evf_status evf_tensor_writer_close(evf_tensor_writer *writer, evf_error *err) {
    const evf_status status = writer ? evf_h5_writer_close(writer->file, err) : EVF_OK;
    free(writer);
    return status;
}
