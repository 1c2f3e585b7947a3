#include "loader/row_shuffle.h"

#include "core/util.h"

enum {
    HALF = EVF_STEP_BYTES / 2,
    NO_PICK = 0x80
};

static bool plan_half(const int32_t *sources, uint32_t width, evf_shuffle_step *step, size_t half) {
    uint32_t lowest = width - EVF_STEP_BYTES;
    for (size_t i = 0; i < HALF; i++)
        if (sources[i] >= 0)
            lowest = EVF_MIN(lowest, (uint32_t)sources[i]);
    step->sources[half] = lowest;
    for (size_t i = 0; i < HALF; i++) {
        const uint32_t offset = (uint32_t)sources[i] - lowest;
        if (sources[i] >= 0 && offset >= EVF_STEP_BYTES)
            return false;
        if (sources[i] >= 0)
            step->picks[offset / HALF][half * HALF + i] = offset % HALF;
    }
    return true;
}

bool evf_plan_row_shuffle(const int32_t *sources, uint32_t width, evf_shuffle_step *steps) {
    if (width < EVF_STEP_BYTES)
        return false;
    for (size_t i = 0; i < evf_shuffle_step_count(width); i++) {
        /* The last step may overlap the one before it. */
        const uint32_t place = EVF_MIN((uint32_t)i * EVF_STEP_BYTES, width - EVF_STEP_BYTES);
        steps[i].place = place;
        memset(steps[i].picks, NO_PICK, sizeof steps[i].picks);
        if (!plan_half(sources + place, width, &steps[i], 0) ||
            !plan_half(sources + place + HALF, width, &steps[i], 1))
            return false;
    }
    return true;
}

void evf_shuffle_rows_scalar(const evf_shuffle_step *steps, uint32_t width, const uint8_t *plane,
                             const int32_t *rows, size_t count, uint8_t *out) {
    const evf_shuffle_step *end = steps + evf_shuffle_step_count(width);
    for (size_t y = 0; y < count; y++, out += width) {
        memset(out, 0, width);
        for (const evf_shuffle_step *step = steps; rows[y] >= 0 && step < end; step++)
            for (size_t part = 0; part < 2; part++)
                for (size_t i = 0; i < EVF_STEP_BYTES; i++)
                    if (step->picks[part][i] != NO_PICK)
                        out[step->place + i] =
                            plane[(size_t)rows[y] * width + step->sources[i / HALF] + part * HALF +
                                  step->picks[part][i]];
    }
}
