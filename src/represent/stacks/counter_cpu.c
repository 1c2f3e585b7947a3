/* The CPU's counter, which the other back ends are checked against.
 *
 * A window's tensor is larger than a core's cache and nearly empty, so hits are not counted as they
 * come. The tensor is divided into tiles, and hits wait in a list for each tile. At the end, each
 * tile is counted and delivered within the first-level cache, and only the lines of cells that were
 * hit are searched for values. A tile is counted early, into `cells`, only if its list fills up.
 *
 * A cell is one byte, the sum modulo 256, which is all that wrapping needs. The other overflow
 * rules keep the rare carries in a second array. */
#include <stdlib.h>

#include "core/cpu.h"
#include "core/nonzero.h"
#include "core/os/system.h"
#include "core/util.h"
#include "represent/stacks/tile_lists.h"

enum {
    TILE_LINES = EVF_TILE_CELLS / EVF_LINE_CELLS,
    LIST_HITS = 1 << 13, /* A tile's list is counted once it has this many hits. */
    /* This is not a power of two, because the lists would then compete for the same cache sets. */
    LIST_ROOM = LIST_HITS + EVF_TILE_SLACK,
    /* One bin's hits lie in two planes at most. Planes up to this size keep them in few tiles. */
    SMALL_PLANE_CELLS = 12 * EVF_TILE_CELLS
};

typedef struct {
    bool has_cells;
    bool has_carries;
} tile_state;

typedef struct {
    evf_counter base;
    evf_counter_spec spec;
    size_t size;
    tile_state *tiles;
    evf_tile_list *lists;
    uint16_t *hits; /* The lists point into this. */
    uint8_t *cells;
    int32_t *carries; /* Each carry is worth 256. This is NULL until the first one. */
    /* One plane of running sums for mixed density, allocated together with `carries`. */
    int64_t *sums;
    /* The bitwise OR of the counts that a histogram's latest list reached. It is an upper bound on
     * them, and so tells whether clipping is needed. */
    uint8_t count_bits;
    _Alignas(
        EVF_OS_ALIGNMENT) uint8_t scratch[EVF_TILE_CELLS]; /* This is all zero between tiles. */
    uint8_t marks[TILE_LINES]; /* These flag the lines of cells that were hit. */
    uint8_t values[EVF_TILE_CELLS + EVF_NONZERO_SLACK];
    uint32_t lines[TILE_LINES + EVF_NONZERO_SLACK];
    uint32_t indices[EVF_TILE_CELLS + EVF_NONZERO_SLACK];
} cpu_counter;

static size_t tile_count(const cpu_counter *self) {
    return evf_divide_up(self->size, EVF_TILE_CELLS);
}

static size_t tile_size(const cpu_counter *self, size_t tile) {
    return EVF_MIN(self->size - tile * EVF_TILE_CELLS, (size_t)EVF_TILE_CELLS);
}

static uint16_t *list_of(const cpu_counter *self, size_t tile) {
    return self->hits + tile * LIST_ROOM;
}

static bool is_untouched(const cpu_counter *self, size_t tile) {
    return self->lists[tile].end == list_of(self, tile) && !self->tiles[tile].has_cells;
}

static void reset_tile(cpu_counter *self, size_t tile) {
    self->tiles[tile] = (tile_state){0};
    self->lists[tile] = (evf_tile_list){list_of(self, tile), list_of(self, tile) + LIST_HITS};
}

static evf_status allocate_carries(cpu_counter *self, evf_error *err) {
    if (!self->carries)
        self->carries = calloc(self->size, sizeof *self->carries);
    if (!self->sums)
        self->sums = calloc(self->spec.plane_cells, sizeof *self->sums);
    return self->carries && self->sums ? EVF_OK : evf_fail_memory(err);
}

static evf_status carry(cpu_counter *self, size_t tile, size_t place, int32_t amount,
                        evf_error *err) {
    if (self->spec.overflow == EVF_OVERFLOW_WRAP)
        return EVF_OK;
    EVF_TRY(allocate_carries(self, err));
    self->carries[tile * EVF_TILE_CELLS + place] += amount;
    self->tiles[tile].has_carries = true;
    return EVF_OK;
}

/* Empties a tile's list into `cells`, which points to the first cell of that tile. */
static evf_status count_list(cpu_counter *self, size_t tile, uint8_t *cells, evf_error *err) {
    const uint16_t *hit = list_of(self, tile);
    const uint16_t *end = self->lists[tile].end;
    self->lists[tile].end = list_of(self, tile);
    if (self->spec.kind == EVF_STACKED_HISTOGRAM) {
        uint8_t count_bits = 0;
#pragma GCC unroll 4
        for (; hit < end; hit++) {
            const size_t place = *hit;
            self->marks[place / EVF_LINE_CELLS] = true;
            const uint8_t count = ++cells[place];
            count_bits |= count;
            if (__builtin_expect(count == 0, 0))
                EVF_TRY(carry(self, tile, place, 1, err));
        }
        self->count_bits = count_bits;
        return EVF_OK;
    }
    for (; hit < end; hit++) {
        const size_t place = *hit % EVF_TILE_CELLS;
        const int step = 1 - 2 * (*hit / EVF_TILE_CELLS);
        const int sum = (int8_t)cells[place] + step;
        cells[place] = (uint8_t)sum;
        if (__builtin_expect(sum != (int8_t)sum, 0))
            EVF_TRY(carry(self, tile, place, step, err));
    }
    return EVF_OK;
}

static evf_status keep_as_cells(cpu_counter *self, size_t tile, evf_error *err) {
    self->tiles[tile].has_cells = true;
    return count_list(self, tile, self->cells + tile * EVF_TILE_CELLS, err);
}

static evf_status add(evf_counter *counter, const uint32_t *hits, size_t count, evf_error *err) {
    cpu_counter *self = (cpu_counter *)counter;
    evf_list_by_tile_kernel *list_by_tile = self->spec.plane_cells <= SMALL_PLANE_CELLS
                                                ? EVF_KERNEL(evf_list_by_tile)
                                                : evf_list_by_tile_scalar;
    for (size_t first = 0; first < count; first += EVF_TILE_BATCH) {
        uint16_t full[EVF_TILE_BATCH];
        const size_t full_count =
            list_by_tile(hits + first, EVF_MIN(count - first, (size_t)EVF_TILE_BATCH),
                         self->spec.kind == EVF_MIXED_DENSITY, self->lists, full);
        for (size_t i = 0; i < full_count; i++)
            EVF_TRY(keep_as_cells(self, full[i], err));
    }
    return EVF_OK;
}

static uint8_t clip(const evf_counter_spec *spec, int64_t sum) {
    return (uint8_t)EVF_MAX(EVF_MIN(sum, spec->high), spec->low);
}

/* Adds `previous` to `plane`, and returns whether any sum overflowed int8. */
static bool add_plane(uint8_t *restrict plane, const uint8_t *restrict previous, size_t count) {
    uint8_t overflowed = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t sum = (uint8_t)(plane[i] + previous[i]);
        overflowed |= (uint8_t)((sum ^ plane[i]) & (sum ^ previous[i]));
        plane[i] = sum;
    }
    return overflowed & 0x80;
}

/* Sums the planes from `first` on without wrapping. The planes before it are summed already. */
static void sum_planes_exactly(cpu_counter *self, size_t first) {
    const size_t count = self->spec.plane_cells;
    for (size_t i = 0; i < count; i++)
        self->sums[i] = first ? (int8_t)self->cells[(first - 1) * count + i] : 0;
    for (size_t start = first * count; start < self->size; start += count)
        for (size_t i = 0; i < count; i++) {
            self->sums[i] += (int8_t)self->cells[start + i];
            if (self->carries[start + i]) {
                self->sums[i] += (int64_t)self->carries[start + i] * 256;
                self->carries[start + i] = 0;
            }
            self->cells[start + i] = clip(&self->spec, self->sums[i]);
        }
}

/* Turns the planes of a mixed-density stack into running sums. That needs whole planes, so all
 * tiles are first counted into `cells`, unless the window is empty. */
static evf_status sum_planes(cpu_counter *self, evf_error *err) {
    bool is_empty = true;
    for (size_t tile = 0; tile < tile_count(self); tile++)
        is_empty &= is_untouched(self, tile);
    if (is_empty || self->spec.kind != EVF_MIXED_DENSITY)
        return EVF_OK;
    bool has_carries = false;
    for (size_t tile = 0; tile < tile_count(self); tile++) {
        EVF_TRY(keep_as_cells(self, tile, err));
        has_carries |= self->tiles[tile].has_carries;
        self->tiles[tile].has_carries = false;
    }
    const size_t count = self->spec.plane_cells;
    size_t index = has_carries ? 0 : 1;
    for (; index < self->spec.planes && !has_carries; index++) {
        uint8_t *plane = self->cells + index * count;
        const uint8_t *previous = plane - count;
        if (add_plane(plane, previous, count) && self->spec.overflow != EVF_OVERFLOW_WRAP) {
            for (size_t i = 0; i < count; i++)
                plane[i] = (uint8_t)(plane[i] - previous[i]);
            break;
        }
    }
    if (index < self->spec.planes) {
        EVF_TRY(allocate_carries(self, err));
        sum_planes_exactly(self, index);
    }
    return EVF_OK;
}

/* Writes a tile's counts to `cells`, which must hold zeros, and resets the tile. The caller still
 * has to clip them. */
static evf_status take_tile(cpu_counter *self, size_t tile, uint8_t *cells, evf_error *err) {
    const size_t first = tile * EVF_TILE_CELLS;
    const size_t size = tile_size(self, tile);
    if (self->tiles[tile].has_cells) {
        memcpy(cells, self->cells + first, size);
        memset(self->cells + first, 0, size);
    }
    EVF_TRY(count_list(self, tile, cells, err));
    for (size_t i = 0; self->tiles[tile].has_carries && i < size; i++) {
        const int64_t sum = (int64_t)self->carries[first + i] * 256 + cells[i];
        cells[i] =
            clip(&self->spec, self->spec.overflow == EVF_OVERFLOW_WRAP16 ? (int16_t)sum : sum);
        self->carries[first + i] = 0;
    }
    reset_tile(self, tile);
    return EVF_OK;
}

static void clip_values(const evf_counter_spec *spec, uint8_t *values, size_t count) {
    /* Flipping the sign bit orders int8 as uint8, so one loop serves both. */
    const uint8_t flip = spec->kind == EVF_MIXED_DENSITY ? 0x80 : 0;
    const uint8_t low = (uint8_t)spec->low ^ flip;
    const uint8_t high = (uint8_t)spec->high ^ flip;
    for (size_t i = 0; i < count; i++) {
        uint8_t value = values[i] ^ flip;
        value = EVF_MIN(value, high);
        value = EVF_MAX(value, low);
        values[i] = value ^ flip;
    }
}

static evf_status take_clipped(cpu_counter *self, size_t tile, uint8_t *cells, evf_error *err) {
    /* A mixed-density stack that is not empty has `has_cells` set in every tile, so it is always
     * clipped. */
    const bool has_cells = self->tiles[tile].has_cells;
    EVF_TRY(take_tile(self, tile, cells, err));
    if (has_cells || self->count_bits > self->spec.high)
        clip_values(&self->spec, cells, tile_size(self, tile));
    return EVF_OK;
}

static evf_status take_dense(evf_counter *counter, uint8_t *out, evf_error *err) {
    cpu_counter *self = (cpu_counter *)counter;
    EVF_TRY(sum_planes(self, err));
    for (size_t tile = 0; tile < tile_count(self); tile++)
        EVF_TRY(take_clipped(self, tile,
                             memset(out + tile * EVF_TILE_CELLS, 0, tile_size(self, tile)), err));
    return EVF_OK;
}

static evf_status take_parts(evf_counter *counter, evf_part_sink sink, void *user, evf_error *err) {
    cpu_counter *self = (cpu_counter *)counter;
    EVF_TRY(sum_planes(self, err));
    for (size_t tile = 0; tile < tile_count(self); tile++) {
        EVF_TRY(take_clipped(self, tile, self->scratch, err));
        EVF_TRY(sink(user, self->scratch, tile_size(self, tile), err));
        memset(self->scratch, 0, tile_size(self, tile));
    }
    return EVF_OK;
}

static evf_status take_cells(evf_counter *counter, evf_cell_sink sink, void *user, evf_error *err) {
    cpu_counter *self = (cpu_counter *)counter;
    EVF_TRY(sum_planes(self, err));
    for (size_t tile = 0; tile < tile_count(self); tile++) {
        if (is_untouched(self, tile))
            continue;
        memset(self->marks, self->tiles[tile].has_cells, TILE_LINES);
        EVF_TRY(take_tile(self, tile, self->scratch, err));
        const size_t lines = EVF_KERNEL(evf_list_nonzero)(self->marks, TILE_LINES, 0, self->lines);
        const size_t count = EVF_KERNEL(evf_take_lines)(self->scratch, self->lines, lines,
                                                        (uint32_t)(tile * EVF_TILE_CELLS),
                                                        self->indices, self->values);
        clip_values(&self->spec, self->values, count);
        /* A cutoff of 0 leaves nothing. */
        if (count > 0 && self->spec.high > 0)
            EVF_TRY(sink(user, self->indices, self->values, count, err));
    }
    return EVF_OK;
}

static void destroy(evf_counter *counter) {
    cpu_counter *self = (cpu_counter *)counter;
    free(self->tiles);
    free(self->lists);
    free(self->hits);
    free(self->cells);
    free(self->carries);
    free(self->sums);
    free(self);
}

evf_status evf_cpu_counter_create(const evf_counter_spec *spec, evf_counter **counter,
                                  evf_error *err) {
    cpu_counter *self = NULL;
    EVF_TRY(evf_allocate(1, sizeof *self, (void **)&self, err));
    memset(self, 0, offsetof(cpu_counter, values));
    self->base = (evf_counter){.add = add,
                               .take_dense = take_dense,
                               .take_cells = take_cells,
                               .take_parts = take_parts,
                               .destroy = destroy};
    self->spec = *spec;
    self->size = (size_t)spec->planes * spec->plane_cells;
    self->tiles = calloc(tile_count(self), sizeof *self->tiles);
    self->lists = malloc(tile_count(self) * sizeof *self->lists);
    self->hits = malloc(tile_count(self) * LIST_ROOM * sizeof *self->hits);
    self->cells = calloc(self->size, 1);
    if (!self->tiles || !self->lists || !self->hits || !self->cells) {
        destroy(&self->base);
        return evf_fail_memory(err);
    }
    for (size_t tile = 0; tile < tile_count(self); tile++)
        reset_tile(self, tile);
    *counter = &self->base;
    return EVF_OK;
}
