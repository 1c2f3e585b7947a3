#include "stages/work.h"

#include "core/cpu.h"
#include "core/util.h"
#include "evflux/read.h"
#include "stages/pack.h"

enum {
    COLUMN_COUNT = 6,
    STRIP_EVENTS = 1024
};

/* In the order of their bits. */
static const struct {
    size_t offset;
    size_t size;
} layout[COLUMN_COUNT] = {{offsetof(evf_work_columns, events.t), sizeof(int64_t)},
                          {offsetof(evf_work_columns, events.x), sizeof(uint16_t)},
                          {offsetof(evf_work_columns, events.y), sizeof(uint16_t)},
                          {offsetof(evf_work_columns, events.p), sizeof(int8_t)},
                          {offsetof(evf_work_columns, points), sizeof(evf_point)},
                          {offsetof(evf_work_columns, rows), sizeof(int64_t)}};

static uint8_t *column(const evf_work_columns *columns, unsigned index) {
    uint8_t *values = NULL;
    memcpy(&values, (const char *)columns + layout[index].offset, sizeof values);
    return values;
}

static void set_column(evf_work_columns *columns, unsigned index, void *values) {
    memcpy((char *)columns + layout[index].offset, &values, sizeof values);
}

void evf_work_release(evf_work *work) {
    for (unsigned c = 0; c < COLUMN_COUNT; c++)
        evf_free(column(&work->own, c));
    evf_free(work->alive);
    evf_free(work->spare);
    *work = (evf_work){0};
}

/* Takes `memory` for a column of `own`, in place of what it had. */
static void replace_own(evf_work *work, unsigned c, void *memory) {
    evf_free(column(&work->own, c));
    set_column(&work->own, c, memory);
}

static evf_status grow(evf_work *work, size_t count, evf_error *err) {
    const size_t room = EVF_MAX(count, work->room + work->room / 2);
    for (unsigned c = 0; c < COLUMN_COUNT; c++) {
        const uint8_t *old = column(&work->own, c);
        void *memory = NULL;
        if (old && old == column(&work->now, c)) {
            EVF_TRY(evf_allocate(room, layout[c].size, &memory, err));
            set_column(&work->now, c, memcpy(memory, old, work->now.events.count * layout[c].size));
        }
        replace_own(work, c, memory);
    }
    work->room = room;
    return EVF_OK;
}

evf_status evf_work_reserve(evf_work *work, unsigned columns, size_t count, evf_error *err) {
    if (count > work->room)
        EVF_TRY(grow(work, count, err));
    for (unsigned c = 0; c < COLUMN_COUNT; c++)
        if (columns >> c & 1 && !column(&work->own, c)) {
            void *memory = NULL;
            EVF_TRY(evf_allocate(work->room + 1, layout[c].size, &memory, err));
            set_column(&work->own, c, memory);
        }
    return EVF_OK;
}

evf_status evf_work_load(evf_work *work, const evf_events *events, bool with_rows, evf_error *err) {
    work->now = (evf_work_columns){.events = *events};
    work->has_marks = false;
    work->changed_columns = 0;
    work->off_sensor = 0;
    if (!with_rows)
        return EVF_OK;
    EVF_TRY(evf_work_reserve(work, EVF_WORK_ROWS, events->count, err));
    int64_t *rows = work->now.rows = work->own.rows;
    for (size_t i = 0, count = events->count; i < count; i++)
        rows[i] = (int64_t)i;
    return EVF_OK;
}

static unsigned present_columns(const evf_work *work) {
    unsigned columns = 0;
    for (unsigned c = 0; c < COLUMN_COUNT; c++)
        columns |= (unsigned)(column(&work->now, c) != NULL) << c;
    return columns;
}

evf_status evf_work_own(evf_work *work, unsigned columns, evf_error *err) {
    const size_t count = work->now.events.count;
    columns &= present_columns(work);
    EVF_TRY(evf_work_reserve(work, columns, count, err));
    for (unsigned c = 0; c < COLUMN_COUNT; c++) {
        uint8_t *own = column(&work->own, c);
        const uint8_t *now = column(&work->now, c);
        if (columns >> c & 1 && own && now && own != now)
            set_column(&work->now, c, memcpy(own, now, count * layout[c].size));
    }
    return EVF_OK;
}

evf_status evf_work_change(evf_work *work, unsigned columns, evf_error *err) {
    work->changed_columns |= columns & EVF_COLUMNS_ALL;
    return evf_work_own(work, columns, err);
}

evf_status evf_work_mark(evf_work *work, evf_error *err) {
    const size_t count = work->now.events.count;
    if (work->has_marks)
        return EVF_OK;
    if (count >= work->mask_room) {
        evf_free(work->alive);
        evf_free(work->spare);
        work->alive = work->spare = NULL;
        work->mask_room = 0;
        const size_t room = count + count / 4 + 1;
        void *memory = NULL;
        EVF_TRY(evf_allocate(room, 1, &memory, err));
        work->alive = memory;
        EVF_TRY(evf_allocate(room, 1, &memory, err));
        work->spare = memory;
        work->mask_room = room;
    }
    memset(work->alive, 1, count);
    work->has_marks = true;
    return EVF_OK;
}

evf_status evf_work_settle(evf_work *work, evf_error *err) {
    const size_t count = work->now.events.count;
    const uint8_t *alive = work->alive;
    if (!work->has_marks || !memchr(alive, 0, count)) {
        work->has_marks = false;
        return EVF_OK;
    }
    const unsigned columns = present_columns(work);
    EVF_TRY(evf_work_reserve(work, columns, count, err));
    size_t kept = 0;
    for (unsigned c = 0; c < COLUMN_COUNT; c++)
        if (columns >> c & 1) {
            uint8_t *own = column(&work->own, c);
            kept = EVF_KERNEL(evf_pack)(own, column(&work->now, c), alive, count, layout[c].size);
            set_column(&work->now, c, own);
        }
    work->now.events.count = kept;
    work->has_marks = false;
    return EVF_OK;
}

/* Inlined for each size. */
static inline void pick_sized(uint8_t *to, const uint8_t *from, const size_t *order, size_t count,
                              size_t size) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * size, from + order[i] * size, size);
}

static void pick(uint8_t *to, const uint8_t *from, const size_t *order, size_t count, size_t size) {
    if (size == 1)
        pick_sized(to, from, order, count, 1);
    else if (size == 2)
        pick_sized(to, from, order, count, 2);
    else
        pick_sized(to, from, order, count, 8);
}

/* Puts event order[i] at i. */
static evf_status reorder(evf_work *work, const size_t *order, evf_error *err) {
    const size_t count = work->now.events.count;
    EVF_TRY(evf_work_reserve(work, 0, count, err));
    for (unsigned c = 0; c < COLUMN_COUNT; c++) {
        if (!column(&work->now, c))
            continue;
        void *memory = NULL;
        EVF_TRY(evf_allocate(work->room + 1, layout[c].size, &memory, err));
        pick(memory, column(&work->now, c), order, count, layout[c].size);
        replace_own(work, c, memory);
        set_column(&work->now, c, memory);
    }
    return EVF_OK;
}

size_t evf_work_living(const evf_work *work) {
    const size_t count = work->now.events.count;
    if (!work->has_marks)
        return count;
    size_t living = 0;
    for (size_t first = 0; first < count; first += STRIP_EVENTS) {
        uint16_t sum = 0; /* Narrow, for more lanes. */
        for (size_t i = first, end = EVF_MIN(first + STRIP_EVENTS, count); i < end; i++)
            sum += work->alive[i];
        living += sum;
    }
    return living;
}

evf_time_bounds evf_work_times(const evf_work *work) {
    const evf_events events = work->now.events;
    evf_time_bounds times = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < events.count; i++) {
        times.earliest = EVF_MIN(times.earliest, events.t[i]);
        times.latest = EVF_MAX(times.latest, events.t[i]);
    }
    return times;
}

evf_status evf_work_extend(evf_work *work, size_t more, evf_error *err) {
    EVF_TRY(evf_work_reserve(work, 0, work->now.events.count + more, err));
    EVF_TRY(evf_work_own(work, EVF_WORK_ALL, err));
    work->now.events.count += more;
    return EVF_OK;
}

evf_status evf_work_reverse(evf_work *work, evf_error *err) {
    const size_t count = work->now.events.count;
    void *memory = NULL;
    EVF_TRY(evf_allocate(count + 1, sizeof(size_t), &memory, err));
    size_t *order = memory;
    for (size_t i = 0; i < count; i++)
        order[i] = count - 1 - i;
    const evf_status status = reorder(work, order, err);
    evf_free(order);
    return status;
}

/* Sorts events whose x, y and p are their position, to learn the order of every column. */
static evf_status sort_by(evf_work *work, evf_events *places, evf_error *err) {
    const size_t count = places->count;
    memcpy(places->t, work->now.events.t, count * sizeof *places->t);
    for (size_t i = 0; i < count; i++) {
        places->x[i] = (uint16_t)i;
        places->y[i] = (uint16_t)(i >> 16);
        places->p[i] = (int8_t)((uint64_t)i >> 32);
    }
    EVF_TRY(evf_events_sort(places, work->context, err));
    _Static_assert(sizeof(size_t) <= sizeof *places->t, "the order takes the place of the times");
    size_t *order = (size_t *)places->t;
    for (size_t i = 0; i < count; i++)
        order[i] = (size_t)((uint64_t)(uint8_t)places->p[i] << 32 | (uint64_t)places->y[i] << 16 |
                            places->x[i]);
    return reorder(work, order, err);
}

evf_status evf_work_sort(evf_work *work, evf_error *err) {
    EVF_TRY(evf_work_settle(work, err));
    if (work->now.events.count < 2)
        return EVF_OK;
    evf_events places;
    EVF_TRY(evf_events_allocate(&places, work->now.events.count, EVF_COLUMNS_ALL, err));
    const evf_status status = sort_by(work, &places, err);
    evf_events_free(&places);
    return status;
}
