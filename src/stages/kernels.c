#include "core/kernel_table.h"
#include "stages/pack.h"

EVF_STAGES_KERNELS(EVF_DEFINE_ROW)
