/* Run-time choice of vector code. A kernel is a function with a scalar twin, which defines it, and
 * a twin for any level at which that is faster. core/kernel_table.h says which one each level runs.
 * Files named *_LEVEL.c are built with that level's instructions, and are entered only from there.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    EVF_LEVEL_SCALAR,
    EVF_LEVEL_AVX2,   /* This also needs BMI, BMI2 and POPCNT. */
    EVF_LEVEL_AVX512, /* This also needs F, BW, DQ, VL, VBMI, VBMI2, BITALG and GFNI. */
    EVF_LEVEL_NEON,
    EVF_LEVELS
} evf_level;

/* Returns the highest level that the processor supports, up to the one that EVFLUX_SIMD names. */
evf_level evf_cpu_level(void);

/* Lets a test make later calls use `level`. Returns false if this build or processor lacks it. */
bool evf_cpu_choose_level(evf_level level);
/* Lets a test switch between the usual level and the scalar one. */
void evf_cpu_allow_vectors(bool allowed);

/* Declares a kernel: its twins `name`_scalar, `name`_avx2 and so on, and its row of the table. */
#define EVF_DECLARE_KERNEL(result, name, parameters)                                               \
    typedef result name##_kernel parameters;                                                       \
    name##_kernel name##_scalar, name##_avx2, name##_avx512, name##_neon;                          \
    extern name##_kernel *const name##_by_level[EVF_LEVELS]

/* Gives the twin of a kernel for the level in use. */
#define EVF_KERNEL(name) (name##_by_level[evf_cpu_level()])

/* Prefetches the line `bytes` after `at`, which may lie beyond the array. A pass over much memory
 * needs this, because the processor's own prefetcher stops at the end of each page. */
static inline void evf_prefetch_past(const void *at, uintptr_t bytes) {
    __builtin_prefetch((const void *)((uintptr_t)at + bytes));
}
