/* The bins of the stacks, and their counter against wide sums. */
#include <stdlib.h>
#include <string.h>

#include "core/util.h"
#include "represent/stacks/stacker.h"
#include "support.h"

static void bins_follow_float32(void **state) {
    (void)state;
    uint64_t starts[10];
    evf_stack_bin_starts(EVF_STACKED_HISTOGRAM, 10, 50000, starts);
    for (uint64_t bin = 0; bin < 10; bin++)
        assert_int_equal(starts[bin], 5000 * bin);
    /* float32 cannot tell 19,999,999 from 20,000,000. */
    evf_stack_bin_starts(EVF_STACKED_HISTOGRAM, 2, 40000000, starts);
    assert_int_equal(starts[1], 19999999);
    evf_stack_bin_starts(EVF_MIXED_DENSITY, 10, 1024, starts);
    assert_int_equal(starts[9], 512);
    assert_int_equal(starts[2], 4);
}

enum {
    PLANES = 4,
    PLANE_CELLS = 5,
    SIZE = PLANES * PLANE_CELLS,
    BURST_BITS = 11
};

static evf_status scatter(void *user, const uint32_t *indices, const uint8_t *values, size_t count,
                          evf_error *err) {
    (void)err;
    for (size_t i = 0; i < count; i++) {
        assert_int_not_equal(values[i], 0);
        ((uint8_t *)user)[indices[i]] = values[i];
    }
    return EVF_OK;
}

static void count_one_window(evf_counter *counter, const evf_counter_spec *spec, uint64_t *seed) {
    const bool mixed = spec->kind == EVF_MIXED_DENSITY;
    evf_error err;
    int64_t sums[SIZE] = {0};
    const uint32_t longest = 1U << random_below(seed, BURST_BITS + 1);
    for (uint32_t bursts = random_below(seed, 30); bursts > 0; bursts--) {
        const uint32_t cell = random_below(seed, SIZE);
        const bool negative = mixed && random_below(seed, 2);
        const uint32_t hit = cell | (negative ? EVF_HIT_NEGATIVE : 0);
        uint32_t hits[1 << BURST_BITS];
        const uint32_t repeats = random_below(seed, longest);
        for (uint32_t i = 0; i < repeats; i++)
            hits[i] = hit;
        assert_ok(counter->add(counter, hits, repeats, &err));
        sums[cell] += negative ? -(int64_t)repeats : repeats;
    }
    uint8_t window[SIZE] = {0};
    assert_ok(random_below(seed, 2) ? counter->take_dense(counter, window, &err)
                                    : counter->take_cells(counter, scatter, window, &err));
    for (size_t i = 0; i < SIZE; i++) {
        sums[i] += mixed && i >= PLANE_CELLS ? sums[i - PLANE_CELLS] : 0;
        int64_t value = sums[i];
        if (spec->overflow == EVF_OVERFLOW_WRAP)
            value = (value + (mixed ? 128 : 0) + (1 << 20)) % 256 - (mixed ? 128 : 0);
        assert_int_equal(window[i], (uint8_t)EVF_MIN(EVF_MAX(value, spec->low), spec->high));
    }
}

static void counters_equal_wide_sums(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (int round = 0; round < 100; round++) {
        const bool mixed = round % 2;
        const int32_t cutoff =
            round % 3 ? EVF_NO_CUTOFF : (int32_t)random_below(&seed, 4) * 30 + !mixed;
        evf_error err;
        evf_counter_spec spec;
        assert_ok(evf_describe_counter(mixed ? EVF_MIXED_DENSITY : EVF_STACKED_HISTOGRAM,
                                       mixed ? PLANES : PLANES / 2, 1, PLANE_CELLS, cutoff, &spec,
                                       &err));
        spec.overflow = random_below(&seed, 2) ? EVF_OVERFLOW_WRAP : EVF_OVERFLOW_SATURATE;
        evf_counter *counter = NULL;
        assert_ok(evf_cpu_counter_create(&spec, &counter, &err));
        for (int window = 0; window < 8; window++)
            count_one_window(counter, &spec, &seed);
        counter->destroy(counter);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bins_follow_float32),
        cmocka_unit_test(counters_equal_wide_sums),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
