#define TWIN(name) name##_avx2
#include "codec/block_kernels.inc"
