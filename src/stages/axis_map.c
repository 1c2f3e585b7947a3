#include "stages/axis_map.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/util.h"

/* An entry holds the new coordinate, and above it these. */
enum {
    CROPPED = 1 << 16,
    OFF_SENSOR = 1 << 17
};

void evf_axis_tables_release(evf_axis_tables *tables) {
    free(tables->maps);
    free(tables->entries[0]);
    free(tables->entries[1]);
    *tables = (evf_axis_tables){0};
}

void evf_axis_tables_clear(evf_axis_tables *tables) {
    tables->count = tables->filled[0] = tables->filled[1] = 0;
}

static bool changes(const evf_axis_map *map) {
    return map->crops || map->mirrors || map->offset != 0 || map->factor != 1;
}

evf_status evf_axis_tables_add(evf_axis_tables *tables, const evf_axis_map maps[2],
                               evf_error *err) {
    if (!changes(&maps[0]) && !changes(&maps[1]))
        return EVF_OK;
    EVF_TRY(
        evf_reserve(&tables->maps, &tables->room, tables->count + 1, sizeof *tables->maps, err));
    memcpy(tables->maps[tables->count++], maps, sizeof *tables->maps);
    return EVF_OK;
}

static bool is_cropped(const evf_axis_map *map, uint16_t pixel) {
    return map->crops && (pixel < map->first || pixel >= map->end);
}

static uint16_t scale(const evf_axis_map *map, uint16_t pixel) {
    const int32_t position = evf_signed_pixel(pixel, map->sensor);
    double scaled = floor(position * map->factor);
    if (position >= (int32_t)map->sensor)
        scaled = fmax(scaled, map->scaled_sensor);
    return scaled > -32768 && scaled < 65536 ? (uint16_t)(int32_t)scaled : 32768;
}

static uint32_t entry_of(const evf_axis_tables *tables, unsigned axis, uint16_t pixel) {
    for (size_t i = 0; i < tables->count; i++) {
        const evf_axis_map *map = &tables->maps[i][axis];
        if (is_cropped(map, pixel))
            return map->sensor && pixel >= map->sensor ? CROPPED | OFF_SENSOR : CROPPED;
        pixel = (uint16_t)((map->mirrors ? -pixel : pixel) + map->offset);
        if (map->factor != 1)
            pixel = scale(map, pixel);
    }
    return pixel;
}

/* Fills a table as far as the events need it. */
static evf_status fill(evf_axis_tables *tables, unsigned axis, const uint16_t *pixels, size_t count,
                       evf_error *err) {
    uint16_t bound = 0; /* Not below any of them, and quicker to find than the largest. */
    for (size_t i = 0; i < count; i++)
        bound |= pixels[i];
    EVF_TRY(evf_reserve(&tables->entries[axis], &tables->entry_room[axis], (size_t)bound + 1,
                        sizeof(uint32_t), err));
    for (size_t *next = &tables->filled[axis]; *next <= bound; ++*next)
        tables->entries[axis][*next] = entry_of(tables, axis, (uint16_t)*next);
    return EVF_OK;
}

static float move(const evf_axis_map *map, float position) {
    position = (map->mirrors ? -position : position) + (float)map->offset;
    /* Pixels' edges scale, and their centres lie half a pixel further on. */
    return map->factor == 1 ? position : (float)((position + 0.5) * map->factor - 0.5);
}

/* Fractions cannot be looked up. The pixels are, as they are without fractions. */
static void move_points(const evf_axis_map maps[2], evf_point *points, size_t count) {
    const evf_axis_map x = maps[0], y = maps[1];
    for (size_t i = 0; i < count; i++)
        points[i] = (evf_point){move(&x, points[i].x), move(&y, points[i].y)};
}

evf_status evf_axis_tables_apply(evf_axis_tables *tables, evf_work *work, evf_error *err) {
    if (tables->count == 0)
        return EVF_OK;
    EVF_TRY(evf_work_mark(work, err));
    const size_t count = work->now.events.count;
    EVF_TRY(evf_work_reserve(work, EVF_COLUMNS_XY, count, err));
    EVF_TRY(evf_work_own(work, EVF_WORK_POINTS, err));
    for (size_t i = 0; work->now.points && i < tables->count; i++)
        move_points(tables->maps[i], work->now.points, count);
    const uint16_t *x = work->now.events.x, *y = work->now.events.y;
    EVF_TRY(fill(tables, 0, x, count, err));
    EVF_TRY(fill(tables, 1, y, count, err));
    const uint32_t *x_entries = tables->entries[0], *y_entries = tables->entries[1];
    uint16_t *new_x = work->now.events.x = work->own.events.x;
    uint16_t *new_y = work->now.events.y = work->own.events.y;
    uint8_t *alive = work->alive;
    uint64_t off_sensor = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t column = x_entries[x[i]], row = y_entries[y[i]];
        new_x[i] = (uint16_t)column;
        new_y[i] = (uint16_t)row;
        off_sensor += alive[i] & (column | row) / OFF_SENSOR;
        alive[i] &= (column | row) < CROPPED;
    }
    work->off_sensor += off_sensor;
    work->changed_columns |= EVF_COLUMNS_XY;
    return EVF_OK;
}
