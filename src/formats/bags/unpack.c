/* A bag's file that was compressed whole cannot be read by position, so it is read from a copy. */
#include <inttypes.h>
#include <stdlib.h>
#include <zstd.h>

#include "core/os/system.h"
#include "core/util.h"
#include "formats/bags/bag.h"
#include "formats/bags/folder.h"

enum {
    PIECE_BYTES = 1 << 20
};

bool evf_bag_is_compressed_whole(const char *path) {
    static const char *const endings[] = {".db3.zstd", ".mcap.zstd"};
    const size_t length = strlen(path);
    for (size_t i = 0; i < EVF_COUNT_OF(endings); i++)
        if (length >= strlen(endings[i]) &&
            strcmp(path + length - strlen(endings[i]), endings[i]) == 0)
            return true;
    return false;
}

typedef struct {
    const evf_file *packed;
    ZSTD_DCtx *decoder;
    uint8_t *pieces; /* One to read into, and one to write from. */
    evf_path path;   /* Which the copy had. */
    int fd;
    uint64_t size;
    bool is_frame_open;
} unpacking;

static evf_status create_copy(unpacking *self, evf_error *err) {
    char folder[sizeof(evf_path) / 2];
    if (!evf_os_variable("TMPDIR", folder, sizeof folder) &&
        !evf_os_variable("TEMP", folder, sizeof folder))
        strcpy(folder, "/tmp");
    self->path = evf_path_of("%s/evflux-%016" PRIx64, folder, evf_unique_token());
    const int cause = evf_os_open(self->path.text, EVF_OS_CREATE_PRIVATE, &self->fd);
    if (cause)
        return evf_fail_os(err, cause, "%s: cannot unpack it into %s", self->packed->path, folder);
    evf_os_remove_file(self->path.text);
    return EVF_OK;
}

static evf_status check_expansion(const evf_file *packed, uint64_t size, evf_error *err) {
    if (size > evf_bag_most_content(packed->size))
        return evf_fail(err, EVF_UNSUPPORTED,
                        "%s: it unpacks to more than the limit of 1 GiB and %d times its size",
                        packed->path, EVF_BAG_MAX_EXPANSION);
    return EVF_OK;
}

static evf_status unpack_piece(unpacking *self, uint64_t offset, const evf_context *context,
                               evf_error *err) {
    const evf_file *packed = self->packed;
    ZSTD_inBuffer in = {self->pieces, EVF_MIN(packed->size - offset, PIECE_BYTES), 0};
    EVF_TRY(evf_file_read(packed, offset, self->pieces, in.size, err));
    const uint64_t claimed = offset == 0 ? ZSTD_getFrameContentSize(in.src, in.size) : 0;
    EVF_TRY(check_expansion(packed, claimed < ZSTD_CONTENTSIZE_ERROR ? claimed : 0, err));
    for (bool has_more = true; has_more;) {
        EVF_TRY(evf_check_interrupt(context, err));
        ZSTD_outBuffer out = {self->pieces + PIECE_BYTES, PIECE_BYTES, 0};
        const size_t result = ZSTD_decompressStream(self->decoder, &out, &in);
        if (ZSTD_isError(result))
            return evf_fail(err, EVF_CORRUPT,
                            "%s: corrupt near byte %" PRIu64 ": cannot decompress it: %s",
                            packed->path, offset + in.pos, ZSTD_getErrorName(result));
        self->size += out.pos;
        EVF_TRY(check_expansion(packed, self->size, err));
        EVF_TRY(evf_write_all(self->fd, self->path.text, out.dst, out.pos, err));
        self->is_frame_open = result != 0;
        has_more = in.pos < in.size || (out.pos == out.size && self->is_frame_open);
    }
    return EVF_OK;
}

static evf_status unpack(unpacking *self, const evf_context *context, evf_error *err) {
    if (!self->decoder || !self->pieces)
        return evf_fail_memory(err);
    EVF_TRY(create_copy(self, err));
    for (uint64_t offset = 0; offset < self->packed->size; offset += PIECE_BYTES)
        EVF_TRY(unpack_piece(self, offset, context, err));
    if (self->is_frame_open)
        evf_warn(context, "%s: truncated: its compressed data are cut off", self->packed->path);
    return EVF_OK;
}

evf_status evf_bag_unpack_file(evf_file *file, const evf_context *context, evf_error *err) {
    unpacking self = {file, ZSTD_createDCtx(), malloc(2 * (size_t)PIECE_BYTES), .fd = -1};
    evf_status status = unpack(&self, context, err);
    ZSTD_freeDCtx(self.decoder);
    free(self.pieces);
    evf_file copy = {.fd = self.fd, .size = self.size, .path = file->path};
    if (status == EVF_OK)
        status = evf_file_stand_for(&copy, file, true, err);
    const int unused = status == EVF_OK ? file->fd : copy.fd;
    if (unused >= 0)
        evf_os_close(unused);
    if (status == EVF_OK)
        *file = copy;
    return status;
}
