#include "formats/packets/aedat4_side.h"

/* Vtable slots of a frame, of a packet of IMU samples, and of one sample. */
enum {
    SLOT_FRAME_TIME = 4,
    SLOT_EXPOSURE_START = 10,
    SLOT_EXPOSURE_END = 12,
    SLOT_FORMAT = 14,
    SLOT_WIDTH = 16,
    SLOT_HEIGHT = 18,
    SLOT_PIXELS = 24,
    SLOT_EXPOSURE = 26,
    SLOT_SAMPLES = 4,
    SLOT_SAMPLE_TIME = 4,
    SLOT_FIRST_VALUE = 8 /* Acceleration and then rotation, each along x, y and z. */
};

/* A frame's format is OpenCV's type: the depth in three bits, then the channels less one. */
enum {
    DEPTH_UINT8 = 0,
    DEPTH_UINT16 = 2
};

evf_status evf_aedat4_decode_frame(evf_flatbuffer *buffer, const evf_packet *packet,
                                   evf_packet_side_output *out, evf_error *err) {
    const uint64_t root = evf_flat_root(buffer, "FRME");
    const uint64_t t = evf_flat_scalar(buffer, root, SLOT_FRAME_TIME, 8, 0);
    uint64_t start = evf_flat_scalar(buffer, root, SLOT_EXPOSURE_START, 8, 0);
    uint64_t end = evf_flat_scalar(buffer, root, SLOT_EXPOSURE_END, 8, 0);
    /* Newer writers date a frame by the start of its exposure, and state only the length. */
    if (start == 0 && end == 0) {
        start = t;
        end = t + evf_flat_scalar(buffer, root, SLOT_EXPOSURE, 8, 0);
    }
    const uint32_t format = (uint32_t)evf_flat_scalar(buffer, root, SLOT_FORMAT, 1, 0);
    const uint32_t depth = format & 7;
    const evf_frame frame = {.t = (int64_t)t,
                             .exposure_start = (int64_t)start,
                             .exposure_end = (int64_t)end,
                             .width = (uint32_t)evf_flat_scalar(buffer, root, SLOT_WIDTH, 2, 0),
                             .height = (uint32_t)evf_flat_scalar(buffer, root, SLOT_HEIGHT, 2, 0),
                             .channels = format / 8 + 1,
                             .sample_size = depth == DEPTH_UINT16 ? 2 : 1};
    size_t size = 0;
    const uint64_t pixels = evf_flat_vector(buffer, root, SLOT_PIXELS, 1, &size);
    if (buffer->is_broken)
        return evf_fail(err, EVF_CORRUPT, "corrupt: its content is not a valid frame");
    if (depth != DEPTH_UINT8 && depth != DEPTH_UINT16)
        return evf_fail(err, EVF_UNSUPPORTED,
                        "the frame's format %u is not one of unsigned 8-bit or 16-bit samples",
                        format);
    return evf_packet_emit_frame(out, frame, packet, 0, buffer->bytes + pixels, size, true, err);
}

evf_status evf_aedat4_decode_imu(evf_flatbuffer *buffer, evf_side_records *records,
                                 evf_error *err) {
    size_t count = 0;
    const uint64_t root = evf_flat_root(buffer, "IMUS");
    const uint64_t first = evf_flat_vector(buffer, root, SLOT_SAMPLES, 4, &count);
    for (size_t i = 0; i < count && !buffer->is_broken; i++) {
        const uint64_t table = evf_flat_follow(buffer, first + 4 * i);
        float values[6];
        for (size_t j = 0; j < EVF_COUNT_OF(values); j++)
            evf_store32(&values[j],
                        (uint32_t)evf_flat_scalar(buffer, table, SLOT_FIRST_VALUE + 2 * j, 4, 0));
        const int64_t t = (int64_t)evf_flat_scalar(buffer, table, SLOT_SAMPLE_TIME, 8, 0);
        const evf_imu_sample sample = evf_imu_from_camera_units(t, values, values + 3);
        EVF_TRY(evf_side_append(records, EVF_SIDE_IMU, &sample, 1, err));
    }
    if (buffer->is_broken)
        return evf_fail(err, EVF_CORRUPT,
                        "corrupt: its content is not a valid list of IMU samples");
    return EVF_OK;
}
