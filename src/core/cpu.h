/* Run-time choice of vector code. A kernel is a function with a scalar twin, which defines it, and
 * a twin for any level at which that is faster. core/kernel_table.h says which one each level runs.
 * Files named *_LEVEL.c are built with that level's instructions, and are entered only from there.
 */
#ifndef EVF_CORE_CPU_H
#define EVF_CORE_CPU_H

#include <stdbool.h>

typedef enum {
    EVF_LEVEL_SCALAR,
    EVF_LEVEL_AVX2,   /* With BMI, BMI2 and POPCNT. */
    EVF_LEVEL_AVX512, /* All that, and F, BW, DQ, VL, VBMI and VBMI2. */
    EVF_LEVEL_NEON,
    EVF_LEVELS
} evf_level;

/* The highest that the processor runs, up to the one that EVFLUX_SIMD names. */
evf_level evf_cpu_level(void);

/* For tests: makes later calls use `level`. False if this build or processor lacks it. */
bool evf_cpu_choose_level(evf_level level);
/* For tests: the usual level, or the scalar one. */
void evf_cpu_allow_vectors(bool allowed);

/* Declares a kernel: its twins `name`_scalar, `name`_avx2 and so on, and its row of the table. */
#define EVF_DECLARE_KERNEL(result, name, parameters)                                               \
    typedef result name##_kernel parameters;                                                       \
    name##_kernel name##_scalar, name##_avx2, name##_avx512, name##_neon;                          \
    extern name##_kernel *const name##_by_level[EVF_LEVELS]

/* The twin to call. */
#define EVF_KERNEL(name) (name##_by_level[evf_cpu_level()])

#endif
