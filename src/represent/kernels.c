#include "core/kernel_table.h"
#include "represent/stacks/stack_kernels.h"
#include "represent/unpack.h"
#include "represent/voxels/small_sums.h"
#include "represent/voxels/spread.h"

EVF_REPRESENT_KERNELS(EVF_DEFINE_ROW)
