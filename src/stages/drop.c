/* Stages that drop events at random, or by their pixel. */
#include <math.h>

#include "core/util.h"
#include "stages/stage.h"

/* Exactly the share p, rounded, by Floyd's sampling of the ranks of the events that are alive. */
static evf_status drop_share(evf_step *step, evf_work *work, evf_error *err) {
    EVF_TRY(evf_work_mark(work, err));
    uint8_t *alive = work->alive, *stays = work->spare;
    const size_t count = work->now.events.count, living = evf_work_living(work);
    const size_t dropped = (size_t)floor(evf_step_draw(step, 0) * (double)living + 0.5);
    const uint64_t key = step->key;
    memset(stays, 1, living + 1);
    for (size_t last = living - dropped; last < living; last++) {
        const size_t rank = evf_random_below(key, EVF_STAGE_MAX_PARAMETERS + last, last + 1);
        stays[last] = stays[rank];
        stays[rank] = 0;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const uint8_t lives = alive[i];
        alive[i] = lives & *stays;
        stays += lives;
    }
    return EVF_OK;
}

const evf_stage_kind evf_stage_drop_event = {
    "drop_event",
    {{"p", 0, 1, .shape = EVF_TAKES_RANGE, .is_required = true}},
    EVF_STAGE_DROPS | EVF_STAGE_IS_RANDOM | EVF_STAGE_NEEDS_WINDOW,
    .apply = drop_share};

enum {
    DURATION_RATIO,
    FROM_FIRST_EVENT
};

static evf_status drop_interval(evf_step *step, evf_work *work, evf_error *err) {
    EVF_TRY(evf_work_settle(work, err));
    EVF_TRY(evf_work_mark(work, err));
    const evf_events events = work->now.events;
    const evf_time_bounds times = evf_work_times(work);
    const double origin =
        evf_stage_whole(step->link, FROM_FIRST_EVENT) ? (double)times.earliest : 0;
    const double span = (double)times.latest - origin;
    const double duration = span * evf_step_draw(step, DURATION_RATIO);
    const double start =
        origin + (span - duration) * evf_random_unit(step->key, EVF_STAGE_MAX_PARAMETERS);
    const int64_t first = evf_whole_of(ceil(start)), last = evf_whole_of(floor(start + duration));
    uint8_t *alive = work->alive;
    for (size_t i = 0; i < events.count; i++)
        alive[i] = (events.t[i] < first) | (events.t[i] > last);
    return EVF_OK;
}

const evf_stage_kind evf_stage_drop_event_by_time = {
    "drop_event_by_time",
    {{"duration_ratio", 0, 1, 0.2, .shape = EVF_TAKES_RANGE},
     {"from_first_event", 0, 1, .is_whole = true}},
    EVF_STAGE_DROPS | EVF_STAGE_IS_RANDOM | EVF_STAGE_NEEDS_WINDOW,
    EVF_COLUMN_T,
    .apply = drop_interval};

static void judge_area(const evf_step *step, evf_events events, uint8_t *restrict alive) {
    const double ratio = evf_step_draw(step, 1);
    uint32_t first[2], side[2];
    for (unsigned axis = 0; axis < 2; axis++) {
        const uint32_t sensor = step->link->size[axis];
        side[axis] = (uint32_t)(sensor * ratio);
        first[axis] = (uint32_t)evf_random_below(step->key, EVF_STAGE_MAX_PARAMETERS + axis,
                                                 sensor - side[axis]);
    }
    for (size_t i = 0; i < events.count; i++)
        alive[i] &= (events.x[i] - first[0] >= side[0]) | (events.y[i] - first[1] >= side[1]);
}

const evf_stage_kind evf_stage_drop_event_by_area = {
    "drop_event_by_area",
    {EVF_SENSOR_PARAMETER, {"area_ratio", 0, 1, 0.2, .shape = EVF_TAKES_RANGE}},
    EVF_STAGE_HAS_SENSOR | EVF_STAGE_DROPS | EVF_STAGE_IS_RANDOM,
    EVF_COLUMNS_XY,
    .judge = judge_area};

static evf_status bind_pixels(evf_link *link, evf_error *err) {
    const evf_stage_data *data = link->stage.data;
    evf_pixel_map *listed = &link->findings->counts.map;
    for (size_t i = 0; data && i < data->size / sizeof(double); i += 2) {
        const double *pair = (const double *)data->bytes + i;
        uint16_t x = (uint16_t)pair[0], y = (uint16_t)pair[1];
        if (link->size[0] && link->size[1] && (x >= link->size[0] || y >= link->size[1]))
            return evf_fail(err, EVF_INVALID, "the pixel x=%u, y=%u is not on the sensor of %ux%u",
                            x, y, link->size[0], link->size[1]);
        EVF_TRY(evf_pixel_map_cover(listed, &(evf_events){.x = &x, .y = &y, .count = 1}, err));
        *evf_pixel_at(listed, x, y) = 1;
    }
    return evf_hot_pixels_above(listed, 0, &link->findings->hot, err);
}

const evf_stage_kind evf_stage_drop_pixel = {
    "drop_pixel",
    {{"coordinates", 0, UINT16_MAX, .shape = EVF_TAKES_LIST, .group = 2, .is_whole = true,
      .is_required = true}},
    EVF_STAGE_DROPS,
    EVF_COLUMNS_XY,
    .bind = bind_pixels,
    .judge = evf_judge_hot_pixels};

static evf_status drop_frequent(evf_step *step, evf_work *work, evf_error *err) {
    EVF_TRY(evf_work_settle(work, err));
    EVF_TRY(evf_work_mark(work, err));
    const evf_events events = work->now.events;
    if (events.count == 0)
        return EVF_OK;
    step->pixels.map.unset = 0;
    EVF_TRY(evf_pixel_pass_run(&step->pixels, &events, work->alive, NULL, work->context, err));
    const double span = (double)events.t[events.count - 1] - (double)events.t[0];
    const int64_t most = evf_whole_of(floor(evf_stage_real(step->link, 0) * span * 1e-6));
    for (size_t i = 0; i < events.count; i++)
        work->alive[i] = evf_pixel_value(&step->pixels.map, events.x[i], events.y[i]) <= most;
    return EVF_OK;
}

const evf_stage_kind evf_stage_drop_frequent_pixels = {
    "drop_frequent_pixels",
    {{"hot_pixel_frequency", 0, 0x1p63, .is_required = true}},
    EVF_STAGE_DROPS | EVF_STAGE_NEEDS_WINDOW,
    EVF_COLUMN_T | EVF_COLUMNS_XY,
    .apply = drop_frequent};
