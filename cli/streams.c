#include "streams.h"

#include <inttypes.h>

evf_status cli_list_streams(evf_reader *reader, const evf_context *context,
                            const evf_side_stream **streams, size_t *count, evf_error *err) {
    const evf_status status = evf_reader_side_streams(reader, context, streams, count, err);
    if (status != EVF_CORRUPT && status != EVF_UNSUPPORTED)
        return status;
    context->warn(context->user, err->message);
    return EVF_OK;
}

void cli_print_stream(FILE *out, const evf_side_stream *stream) {
    static const char *const records[] = {[EVF_SIDE_TRIGGERS] = "trigger",
                                          [EVF_SIDE_FRAMES] = "frame",
                                          [EVF_SIDE_IMU] = "IMU sample"};
    fprintf(out, "%s: ", stream->name);
    if (stream->kind == EVF_SIDE_EVENTS)
        fputs("other events", out);
    else
        fprintf(out, "%" PRIu64 " %s%s", stream->count,
                stream->kind == EVF_SIDE_OTHER ? "message" : records[stream->kind],
                stream->count == 1 ? "" : "s");
    if (*stream->type)
        fprintf(out, " (%s)", stream->type);
}
