#define TWIN(name) name##_scalar
#include "formats/record_kernels.inc"
