/* The dispatch table. It has a row for each kernel, which names the twin that each level runs. A
 * level without a twin of its own names that of a lower level. The rows are grouped by folder, and
 * each folder's kernels.c defines its own rows, so that the folders' order of dependencies
 * holds. */
#pragma once

#include "core/cpu.h"

/* clang-format off */
/*      kernel                 AVX2    AVX-512  NEON */
#define EVF_CORE_KERNELS(ROW) \
    ROW(evf_find_descent,      avx2,   avx512,  neon) \
    ROW(evf_shorten_rising,    avx2,   avx512,  scalar) \
    ROW(evf_take_lines,        avx2,   avx512,  neon) \
    ROW(evf_list_nonzero,      avx2,   avx512,  neon)

#define EVF_CODEC_KERNELS(ROW) \
    ROW(evf_tokenize,          avx2,   avx512,  scalar) \
    ROW(evf_tokenize_dense,    scalar, avx512,  scalar) \
    ROW(evf_code_runs,         avx2,   avx512,  scalar) \
    ROW(evf_write_literals,    avx2,   avx512,  scalar) \
    ROW(evf_write_sequences,   avx2,   avx512,  scalar) \
    ROW(evf_join_bytes,        avx2,   avx512,  scalar) \
    ROW(evf_join_bits,         avx2,   avx512,  neon)

#define EVF_FORMATS_KERNELS(ROW) \
    ROW(evf_evt2_decode,       avx2,   avx512,  neon) \
    ROW(evf_evt2_count,        avx2,   avx2,    neon) \
    ROW(evf_evt3_decode,       avx2,   avx512,  neon) \
    ROW(evf_evt3_count,        avx2,   avx512,  neon) \
    ROW(evf_evt3_steady,       avx2,   avx2,    neon) \
    ROW(evf_dat2_decode,       avx2,   avx2,    neon) \
    ROW(evf_dat2_count,        avx2,   avx2,    scalar) \
    ROW(evf_aedat3_decode,     avx2,   avx2,    scalar) \
    ROW(evf_text_count,        avx2,   avx2,    scalar) \
    ROW(evf_text_parse_plain,  avx2,   avx2,    scalar) \
    ROW(evf_widen,             avx2,   avx512,  scalar) \
    ROW(evf_narrow,            avx2,   avx512,  scalar) \
    ROW(evf_sign_of_bytes,     avx2,   avx512,  scalar)

#define EVF_STAGES_KERNELS(ROW) \
    ROW(evf_pack,              avx2,   avx2,    neon)

#define EVF_REPRESENT_KERNELS(ROW) \
    ROW(evf_find_hits,         avx2,   avx512,  neon) \
    ROW(evf_locate,            avx2,   avx2,    scalar) \
    ROW(evf_in_order,          avx2,   avx2,    scalar) \
    ROW(evf_unpack,            avx2,   avx2,    neon) \
    ROW(evf_add_tent,          avx2,   avx2,    scalar) \
    ROW(evf_add_ramp,          avx2,   avx2,    scalar) \
    ROW(evf_find_corners,      avx2,   avx2,    neon) \
    ROW(evf_add_corners,       avx2,   avx2,    neon) \
    ROW(evf_shift_bins,        avx2,   avx2,    scalar) \
    ROW(evf_shift_small_bins,  avx2,   avx2,    scalar) \
    ROW(evf_spread_block,      avx2,   avx512,  scalar) \
    ROW(evf_take_spread,       avx2,   avx512,  scalar) \
    ROW(evf_add_moments,       avx2,   avx2,    neon) \
    ROW(evf_standardize,       avx2,   avx2,    neon)

/* tile_lists.c defines these, since scripts/gpu-check links the CPU's counter alone. */
#define EVF_COUNTER_KERNELS(ROW) \
    ROW(evf_list_by_tile,      scalar, avx512,  scalar)

#define EVF_LOADER_KERNELS(ROW) \
    ROW(evf_shuffle_rows,      avx2,   avx2,    neon)

#define EVF_ALL_KERNELS(ROW) \
    EVF_CORE_KERNELS(ROW) \
    EVF_CODEC_KERNELS(ROW) \
    EVF_FORMATS_KERNELS(ROW) \
    EVF_STAGES_KERNELS(ROW) \
    EVF_REPRESENT_KERNELS(ROW) \
    EVF_COUNTER_KERNELS(ROW) \
    EVF_LOADER_KERNELS(ROW)
/* clang-format on */

/* A level that is not built keeps the scalar twin. */
#ifdef EVF_HAVE_AVX2
#define EVF_AVX2_TWIN(name, twin) name##_##twin
#else
#define EVF_AVX2_TWIN(name, twin) name##_scalar
#endif
#ifdef EVF_HAVE_AVX512
#define EVF_AVX512_TWIN(name, twin) name##_##twin
#else
#define EVF_AVX512_TWIN(name, twin) name##_scalar
#endif
#ifdef EVF_HAVE_NEON
#define EVF_NEON_TWIN(name, twin) name##_##twin
#else
#define EVF_NEON_TWIN(name, twin) name##_scalar
#endif

#define EVF_DEFINE_ROW(name, avx2, avx512, neon)                                                   \
    name##_kernel *const name##_by_level[EVF_LEVELS] = {name##_scalar, EVF_AVX2_TWIN(name, avx2),  \
                                                        EVF_AVX512_TWIN(name, avx512),             \
                                                        EVF_NEON_TWIN(name, neon)};
