#include "core/descent.h"
#include "core/kernel_table.h"
#include "core/nonzero.h"

EVF_CORE_KERNELS(EVF_DEFINE_ROW)
