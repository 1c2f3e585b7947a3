/* From a canvas to what leaves the library. */
#ifndef EVF_RENDER_PICTURE_H
#define EVF_RENDER_PICTURE_H

#include "evflux/render.h"
#include "render/canvas.h"

/* Its pixels are for evf_free. */
evf_status evf_canvas_create(evf_canvas *canvas, int width, int height, evf_error *err);

evf_status evf_canvas_to_picture(const evf_canvas *canvas, evf_picture *picture, evf_error *err);

/* Appends a PNG to an open file. `path` is for messages. */
evf_status evf_canvas_write_png(const evf_canvas *canvas, int fd, const char *path, evf_error *err);

#endif
