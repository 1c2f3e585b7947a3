/* Video: raw frames, sent to an ffmpeg that is started without a shell. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/os/child.h"
#include "core/util.h"
#include "render/outputs.h"

enum {
    /* Fourteen hours at the default stride: more comes from a jump in a recording's times. */
    MAX_FRAMES = 1000000,
    BOX_HOLD_US = 500000,
    /* ffmpeg's pal8 frames end with 256 colours as ARGB words. */
    PALETTE_BYTES = 1024
};

struct evf_video_format {
    const char *extension;
    const char *muxer;
    const char *pixels;
    const char *option; /* The codec is ffmpeg's default for the muxer. */
    const char *value;
};

static const evf_video_format formats[] = {
    {"mp4", "mp4", "yuv420p", "-movflags", "+faststart"},
    {"mov", "mov", "yuv420p", "-movflags", "+faststart"},
    {"mkv", "matroska", "yuv420p", "-write_crc32", "1"},
    {"webm", "webm", "yuv420p", "-deadline", "realtime"},
    {"avi", "avi", "yuv420p", "-q:v", "3"},
    {"gif", "gif", "pal8", "-loop", "0"},
};

const evf_video_format *evf_find_video_format(const char *extension) {
    for (size_t i = 0; i < EVF_COUNT_OF(formats); i++)
        if (strcasecmp(extension, formats[i].extension) == 0)
            return &formats[i];
    return NULL;
}

typedef struct {
    const evf_staged_file *file;
    evf_canvas canvas;
    size_t frame_bytes;
    evf_os_child *ffmpeg;
} video;

static evf_status create_frame(video *self, const evf_painter *painter, evf_error *err) {
    /* Codecs want even sides, and ffmpeg's raw rows a multiple of four bytes. */
    evf_canvas *canvas = &self->canvas;
    canvas->width = (painter->width + 3) / 4 * 4;
    canvas->height = (painter->height + painter->caption_height + 1) / 2 * 2;
    canvas->stride = (size_t)canvas->width;
    const size_t pixels = canvas->stride * (size_t)canvas->height;
    self->frame_bytes = pixels + PALETTE_BYTES;
    EVF_TRY(evf_allocate(self->frame_bytes, 1, (void **)&canvas->pixels, err));
    memset(canvas->pixels, EVF_INK_PAGE, pixels);
    for (size_t i = 0; i < PALETTE_BYTES / 4; i++) {
        const uint8_t *rgb = evf_palette[i < EVF_INKS ? i : EVF_INK_PAGE];
        const uint8_t bgra[] = {rgb[2], rgb[1], rgb[0], 255};
        memcpy(canvas->pixels + pixels + 4 * i, bgra, 4);
    }
    return EVF_OK;
}

static evf_status start_ffmpeg(video *self, const evf_video_format *format, double fps,
                               evf_error *err) {
    const char *path = self->file->path;
    char size[32];
    char rate[32];
    snprintf(size, sizeof size, "%dx%d", self->canvas.width, self->canvas.height);
    snprintf(rate, sizeof rate, "%ld/1000", lround(fps * 1000));
    /* The temporary path is absolute, so ffmpeg cannot take it for an option or a protocol. */
    /* clang-format off */
    const char *const words[] = {
        "ffmpeg", "-nostdin", "-loglevel", "error", "-y",
        "-f", "rawvideo", "-pixel_format", "pal8", "-video_size", size, "-framerate", rate,
        "-i", "pipe:0",
        "-f", format->muxer, "-pix_fmt", format->pixels,
        format->option, format->value,
        self->file->temp_path, NULL};
    /* clang-format on */
    const int cause = evf_os_child_start(words, &self->ffmpeg);
    if (cause == ENOENT)
        return evf_fail(err, EVF_UNSUPPORTED,
                        "%s: video needs ffmpeg, which is not on the PATH; install it (apt "
                        "install ffmpeg), or write a .png sheet",
                        path);
    return cause ? evf_fail_os(err, cause, "%s: cannot start ffmpeg", path) : EVF_OK;
}

/* Gives the first line that reports an error, or else the last line. ffmpeg can exit with 0 after
 * such a line, as when the disk fills while it ends the file. */
static bool find_complaint(FILE *log, char *line, int size) {
    while (fgets(line, size, log)) {
        line[strcspn(line, "\r\n")] = '\0';
        if (strstr(line, "Error"))
            return true;
    }
    return false;
}

static evf_status run(video *self, evf_painter *painter, uint64_t frames,
                      const evf_context *context, evf_error *err) {
    bool reading = true;
    for (uint64_t frame = 0; frame < frames && reading; frame++) {
        EVF_TRY(evf_painter_draw(painter, &self->canvas, frame, BOX_HOLD_US, context, err));
        reading = evf_os_child_send(self->ffmpeg, self->canvas.pixels, self->frame_bytes);
    }
    const bool ended_well = evf_os_child_finish(self->ffmpeg);
    /* Ctrl-C reaches ffmpeg too. */
    EVF_TRY(evf_check_interrupt(context, err));
    char text[512] = "";
    if (!find_complaint(evf_os_child_log(self->ffmpeg), text, sizeof text) && reading && ended_well)
        return EVF_OK;
    return evf_fail(err, EVF_IO, "%s: ffmpeg failed: %s", self->file->path,
                    *text ? text : "it ended early, without a message");
}

evf_status evf_write_video(evf_painter *painter, const evf_render_options *options,
                           const evf_video_format *format, const evf_staged_file *file,
                           const evf_context *context, evf_render_report *report, evf_error *err) {
    const evf_scene *scene = painter->scene;
    report->frames =
        options->frames ? EVF_MIN(options->frames, scene->frame_count) : scene->frame_count;
    if (report->frames > MAX_FRAMES)
        return evf_fail(err, EVF_INVALID,
                        "%s: %" PRIu64 " frames are beyond the limit of %d; use --t-start, "
                        "--t-end or a longer --stride-ms",
                        file->path, report->frames, MAX_FRAMES);
    const double real_time = scene->stride > 0 ? 1e6 / (double)scene->stride : 1;
    const double fps = options->fps > 0 ? options->fps : fmin(fmax(real_time, 1), 60);

    video self = {.file = file};
    evf_status status = create_frame(&self, painter, err);
    if (status == EVF_OK)
        status = start_ffmpeg(&self, format, fps, err);
    if (status == EVF_OK)
        status = run(&self, painter, report->frames, context, err);
    evf_os_child_destroy(self.ffmpeg);
    evf_free(self.canvas.pixels);
    report->width = (uint32_t)self.canvas.width;
    report->height = (uint32_t)self.canvas.height;
    return status;
}
