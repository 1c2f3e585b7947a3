/* ROS 2 bags in SQLite, and the metadata.yaml of a bag's folder. */
#include "formats/bags/folder.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size > 0 && data[0] == 'S') {
        fuzz_format(data, size, EVF_FORMAT_DB3);
        return 0;
    }
    evf_names files = {0};
    const evf_status status = evf_bag_parse_metadata(data, size, "metadata", "bag", &files, NULL);
    FUZZ_CHECK(status != EVF_OK || files.count > 0);
    for (size_t i = 0; i < files.count; i++)
        FUZZ_CHECK(strncmp(files.at[i], "bag/", 4) == 0 && !strchr(files.at[i] + 4, '/'));
    evf_names_free(&files);
    return 0;
}
