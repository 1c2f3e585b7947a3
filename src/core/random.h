/* Random numbers by counter: draw number i of a key is a function of the two, so draws can be made
 * in any order, on any thread. The function is SplitMix64's. It is not cryptographic. */
#ifndef EVF_CORE_RANDOM_H
#define EVF_CORE_RANDOM_H

#include <stdint.h>

static inline uint64_t evf_random_bits(uint64_t key, uint64_t counter) {
    uint64_t bits = key + (counter + 1) * UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

/* A key of its own for each `part` of `key`, such as each epoch of a seed. */
static inline uint64_t evf_random_key(uint64_t key, uint64_t part) {
    return evf_random_bits(evf_random_bits(~key, 0), part);
}

/* Uniform in [0, 1). */
static inline double evf_random_unit(uint64_t key, uint64_t counter) {
    return (double)(int64_t)(evf_random_bits(key, counter) >> 11) * 0x1p-53;
}

/* Uniform in [0, limit), with a bias below limit / 2^64; 0 for a limit of 0. */
static inline uint64_t evf_random_below(uint64_t key, uint64_t counter, uint64_t limit) {
    __extension__ typedef unsigned __int128 product;
    return (uint64_t)((product)evf_random_bits(key, counter) * limit >> 64);
}

#endif
