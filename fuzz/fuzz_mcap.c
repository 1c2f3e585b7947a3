/* MCAP, with every kind of message in CDR. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_format(data, size, EVF_FORMAT_MCAP);
    return 0;
}
