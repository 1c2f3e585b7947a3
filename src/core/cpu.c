#include "core/cpu.h"

#include <stdatomic.h>

#ifdef EVF_HAVE_AVX2
#include <cpuid.h>
#endif

#include "core/os/system.h"
#include "core/util.h"

enum {
    UNKNOWN,
    SCALAR,
    AVX2
};
static atomic_int level = UNKNOWN;

#ifdef EVF_HAVE_AVX2
/* Not __builtin_cpu_supports, which some compilers' libraries lack on Windows. */
static bool runs_avx2_files(void) {
    const unsigned basic = bit_POPCNT | bit_OSXSAVE | bit_AVX;
    const unsigned extended = bit_AVX2 | bit_BMI | bit_BMI2;
    const unsigned wide_registers = 6; /* XMM and YMM, which the system must save. */
    unsigned a = 0, b = 0, c = 0, d = 0;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & basic) != basic ||
        !__get_cpuid_count(7, 0, &a, &b, &c, &d) || (b & extended) != extended)
        return false;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & wide_registers) == wide_registers;
}
#endif

static int detect(void) {
#ifdef EVF_HAVE_AVX2
    char request[16];
    if (evf_os_variable("EVFLUX_SIMD", request, sizeof request) && strcmp(request, "scalar") == 0)
        return SCALAR;
    if (runs_avx2_files())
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
