/* Side streams, as `info` and `convert` speak of them. */
#ifndef EVF_CLI_STREAMS_H
#define EVF_CLI_STREAMS_H

#include "cli.h"

/* As evf_reader_side_streams, but damage that only the list meets is a warning, and gives none. */
evf_status cli_list_streams(evf_reader *reader, const evf_context *context,
                            const evf_side_stream **streams, size_t *count, evf_error *err);

/* Such as "/dvs/imu: 740 IMU samples (sensor_msgs/Imu)", without a line's end. */
void cli_print_stream(FILE *out, const evf_side_stream *stream);

#endif
