#define TWIN(name) name##_scalar
#include "codec/block_kernels.inc"
