#include "core/cpu.h"

#include <stdatomic.h>

#ifdef EVF_HAVE_AVX2
#include <cpuid.h>
#endif

#include "core/os/system.h"
#include "core/util.h"
#include "evflux/backend.h"

static const char *const level_names[EVF_LEVELS] = {[EVF_LEVEL_SCALAR] = "scalar",
                                                    [EVF_LEVEL_AVX2] = "avx2",
                                                    [EVF_LEVEL_AVX512] = "avx512",
                                                    [EVF_LEVEL_NEON] = "neon"};

enum {
    UNKNOWN = EVF_LEVELS
};
static atomic_int chosen = UNKNOWN;

#ifdef EVF_HAVE_AVX2
/* This asks the processor directly, because some compilers' libraries lack __builtin_cpu_supports
 * on Windows. `registers` holds the bits of XCR0 that say that the system saves the vector
 * registers. */
static bool has_features(unsigned leaf7_b, unsigned leaf7_c, unsigned registers) {
    const unsigned basic = bit_POPCNT | bit_OSXSAVE | bit_AVX;
    leaf7_b |= bit_AVX2 | bit_BMI | bit_BMI2;
    unsigned a = 0, b = 0, c = 0, d = 0;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & basic) != basic ||
        !__get_cpuid_count(7, 0, &a, &b, &c, &d) || (b & leaf7_b) != leaf7_b ||
        (c & leaf7_c) != leaf7_c)
        return false;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & registers) == registers;
}
#endif

static bool is_supported(evf_level level) {
#ifdef EVF_HAVE_AVX2
    if (level == EVF_LEVEL_AVX2)
        return has_features(0, 0, 0x06);
#endif
#ifdef EVF_HAVE_AVX512
    if (level == EVF_LEVEL_AVX512)
        return has_features(bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL,
                            bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512BITALG | bit_GFNI, 0xE6);
#endif
#ifdef EVF_HAVE_NEON
    if (level == EVF_LEVEL_NEON)
        return true; /* Every 64-bit Arm processor has it. */
#endif
    return level == EVF_LEVEL_SCALAR;
}

static evf_level detect(void) {
    char request[16];
    evf_level level = EVF_LEVELS - 1;
    if (evf_os_variable("EVFLUX_SIMD", request, sizeof request))
        for (evf_level named = 0; named < EVF_LEVELS; named++)
            if (strcmp(request, level_names[named]) == 0)
                level = named;
    while (!is_supported(level))
        level--;
    return level;
}

evf_level evf_cpu_level(void) {
    int known = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (known == UNKNOWN) {
        known = (int)detect();
        atomic_store_explicit(&chosen, known, memory_order_relaxed);
    }
    return (evf_level)known;
}

bool evf_cpu_choose_level(evf_level level) {
    if (!is_supported(level))
        return false;
    atomic_store(&chosen, (int)level);
    return true;
}

void evf_cpu_allow_vectors(bool allowed) {
    atomic_store(&chosen, allowed ? UNKNOWN : EVF_LEVEL_SCALAR);
}

const char *evf_simd_level(void) {
    return level_names[evf_cpu_level()];
}

unsigned evf_cpu_count(void) {
    return evf_os_cpu_count();
}

double evf_seconds(void) {
    return (double)evf_os_clock_ns() / 1e9;
}
