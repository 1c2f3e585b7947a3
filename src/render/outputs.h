/* The two things that a scene can become. Both fill the report but for its boxes. */
#ifndef EVF_RENDER_OUTPUTS_H
#define EVF_RENDER_OUTPUTS_H

#include "core/staged_file.h"
#include "render/painter.h"

/* The caller gives the canvas's pixels to evf_free, also after a failure. */
evf_status evf_draw_sheet(evf_painter *painter, const evf_render_options *options,
                          const evf_context *context, evf_canvas *canvas, evf_render_report *report,
                          evf_error *err);

typedef struct evf_video_format evf_video_format;

/* For an extension without its dot, in any case; or NULL. */
const evf_video_format *evf_find_video_format(const char *extension);

evf_status evf_write_video(evf_painter *painter, const evf_render_options *options,
                           const evf_video_format *format, const evf_staged_file *file,
                           const evf_context *context, evf_render_report *report, evf_error *err);

#endif
