/* Changing the type of a tensor's cells. */
#ifndef EVF_REPRESENT_CONVERT_H
#define EVF_REPRESENT_CONVERT_H

#include "evflux/represent.h"

/* Integers, which have at most 32 bits, saturate. Floats become floats only. */
void evf_convert_cells(const void *from, evf_type from_type, size_t count, void *to,
                       evf_type to_type);

#endif
