#include "core/kernel_table.h"
#include "represent/stack_kernels.h"
#include "represent/unpack.h"
#include "represent/voxel_kernels.h"

EVF_REPRESENT_KERNELS(EVF_DEFINE_ROW)
