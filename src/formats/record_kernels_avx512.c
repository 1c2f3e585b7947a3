#define TWIN(name) name##_avx512
#include "formats/record_kernels.inc"
