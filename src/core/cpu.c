#include "core/cpu.h"

#include <stdatomic.h>

#include "core/os/system.h"
#include "core/util.h"

enum {
    UNKNOWN,
    SCALAR,
    AVX2
};
static atomic_int level = UNKNOWN;

static int detect(void) {
#ifdef EVF_HAVE_AVX2
    char request[16];
    if (evf_os_variable("EVFLUX_SIMD", request, sizeof request) && strcmp(request, "scalar") == 0)
        return SCALAR;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
        __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt"))
        return AVX2;
#endif
    return SCALAR;
}

bool evf_cpu_has_avx2(void) {
    int known = atomic_load_explicit(&level, memory_order_relaxed);
    if (known == UNKNOWN) {
        known = detect();
        atomic_store_explicit(&level, known, memory_order_relaxed);
    }
    return known == AVX2;
}

void evf_cpu_allow_avx2(bool allowed) {
    atomic_store(&level, allowed ? UNKNOWN : SCALAR);
}

unsigned evf_cpu_count(void) {
    return evf_os_cpu_count();
}

double evf_seconds(void) {
    return (double)evf_os_clock_ns() / 1e9;
}
