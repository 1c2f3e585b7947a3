#include "core/kernel_table.h"
#include "loader/row_shuffle.h"

EVF_LOADER_KERNELS(EVF_DEFINE_ROW)
