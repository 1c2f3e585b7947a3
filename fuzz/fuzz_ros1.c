/* ROS 1 bags, with every kind of message in ROS 1's serialisation. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_format(data, size, EVF_FORMAT_ROSBAG);
    return 0;
}
