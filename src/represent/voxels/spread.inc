/* The kernels of spread.h, in loops that compilers vectorise. Each level's file defines TWIN to
 * give their names, and includes this. */
#include "core/util.h"
#include "represent/voxels/spread.h"

enum {
    /* GCC unrolls the loops of a smaller tile first, and then transposes cell by cell. */
    TILE_PIXELS = 32,
    AHEAD = 16 /* Sums are prefetched by so many pixels. */
};

static inline evf_spread_sums share_of(const evf_spread_sums *values, double share) {
    evf_spread_sums part;
    for (size_t bin = 0; bin < EVF_SPREAD_BINS; bin++)
        part.bins[bin] = values->bins[bin] * share;
    return part;
}

static inline evf_spread_sums plus(evf_spread_sums sums, evf_spread_sums more) {
    for (size_t bin = 0; bin < EVF_SPREAD_BINS; bin++)
        sums.bins[bin] += more.bins[bin];
    return sums;
}

static inline void add_at(evf_spread_ring ring, uint32_t pixel, evf_spread_sums more) {
    evf_spread_sums *sums = &ring.sums[pixel & ring.mask];
    evf_prefetch_past(sums, AHEAD * sizeof *sums);
    *sums = plus(*sums, more);
}

static inline __attribute__((always_inline)) void
spread_tile(const evf_corners *corners, const float *const *planes, size_t at, size_t count,
            uint32_t width, evf_spread_ring ring) {
    evf_spread_sums values[TILE_PIXELS];
    double shares[TILE_PIXELS][4];
    for (size_t i = 0; i < count; i++)
        for (size_t bin = 0; bin < EVF_SPREAD_BINS; bin++)
            values[i].bins[bin] = planes[bin][at + i];
    for (size_t i = 0; i < count; i++)
        for (size_t corner = 0; corner < 4; corner++)
            shares[i][corner] = corners->shares[at + i][corner];
    for (size_t bin = 0; bin < EVF_SPREAD_BINS; bin++) {
        evf_prefetch_past(planes[bin] + at, 512);
        evf_prefetch_past(planes[bin] + at, 512 + 64);
    }
    /* Mostly a pixel's right corners are the next one's left corners, and are added with those. */
    for (size_t i = 0; i < count;) {
        uint32_t top = (uint32_t)corners->first[at + i];
        evf_spread_sums top_right = {0}, bottom_right = {0};
        do {
            add_at(ring, top, plus(top_right, share_of(&values[i], shares[i][0])));
            add_at(ring, top + width, plus(bottom_right, share_of(&values[i], shares[i][2])));
            top_right = share_of(&values[i], shares[i][1]);
            bottom_right = share_of(&values[i], shares[i][3]);
            top++;
        } while (++i < count && (uint32_t)corners->first[at + i] == top);
        add_at(ring, top, top_right);
        add_at(ring, top + width, bottom_right);
    }
}

void TWIN(evf_spread_block)(const evf_corners *corners, const float *const *planes, size_t count,
                            uint32_t width, evf_spread_ring ring) {
    size_t at = 0;
    for (; at + TILE_PIXELS <= count; at += TILE_PIXELS)
        spread_tile(corners, planes, at, TILE_PIXELS, width, ring);
    spread_tile(corners, planes, at, count - at, width, ring);
}

static inline __attribute__((always_inline)) void take_tile(evf_spread_sums *sums, size_t at,
                                                            size_t count, double scale,
                                                            float *const *planes, size_t bins) {
    float scaled[TILE_PIXELS][EVF_SPREAD_BINS], taken[EVF_SPREAD_BINS][TILE_PIXELS];
    for (size_t i = 0; i < count; i++)
        for (size_t bin = 0; bin < EVF_SPREAD_BINS; bin++) {
            scaled[i][bin] = (float)(sums[at + i].bins[bin] * scale);
            sums[at + i].bins[bin] = 0;
        }
    for (size_t i = 0; i < count; i++)
        for (size_t bin = 0; bin < EVF_SPREAD_BINS; bin++)
            taken[bin][i] = scaled[i][bin];
    for (size_t bin = 0; bin < bins; bin++) {
        evf_prefetch_past(planes[bin] + at, 512);
        evf_prefetch_past(planes[bin] + at, 512 + 64);
        memcpy(planes[bin] + at, taken[bin], count * sizeof(float));
    }
}

void TWIN(evf_take_spread)(evf_spread_sums *sums, size_t count, double scale, float *const *planes,
                           size_t bins) {
    size_t at = 0;
    for (; at + TILE_PIXELS <= count; at += TILE_PIXELS)
        take_tile(sums, at, TILE_PIXELS, scale, planes, bins);
    take_tile(sums, at, count - at, scale, planes, bins);
}
