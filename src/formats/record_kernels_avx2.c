#define TWIN(name) name##_avx2
#include "formats/record_kernels.inc"
