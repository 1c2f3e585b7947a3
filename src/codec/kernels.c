#include "codec/block_kernels.h"
#include "codec/shuffle.h"
#include "core/kernel_table.h"

EVF_CODEC_KERNELS(EVF_DEFINE_ROW)
