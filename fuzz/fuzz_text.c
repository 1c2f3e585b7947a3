/* The last byte of an input also picks the options, so that every text stays a valid seed. */
#include "core/cpu.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const orders[] = {NULL, NULL, "xypt", "_txyp"};
    const unsigned choice = size > 0 && data[size - 1] != '\n' ? data[size - 1] : 0;
    evf_open_options options = EVF_OPTIONS(evf_open_options);
    options.format = choice & 1 ? EVF_FORMAT_TEXT : EVF_FORMAT_AUTO;
    options.columns = orders[choice >> 1 & 3];
    options.time_unit = (evf_time_unit)((choice >> 3) % 5);

    /* The vector and the scalar path must agree, also on what they refuse. */
    const fuzz_file file = fuzz_file_of(data, size);
    evf_events events[2] = {0};
    evf_status status[2];
    for (int vector = 0; vector < 2; vector++) {
        evf_cpu_allow_vectors(vector);
        evf_reader *reader = NULL;
        status[vector] = evf_reader_open(file.path, &options, NULL, &reader, NULL);
        if (status[vector] == EVF_OK && evf_reader_info(reader).format != EVF_FORMAT_TEXT &&
            evf_reader_info(reader).format != EVF_FORMAT_CSV)
            status[vector] = EVF_UNSUPPORTED;
        if (status[vector] == EVF_OK)
            status[vector] = evf_reader_read(reader, NULL, NULL, &events[vector], NULL);
        evf_reader_close(reader);
    }
    fuzz_file_close(&file);
    FUZZ_CHECK(status[0] == status[1] && events[0].count == events[1].count);
    for (size_t i = 0; i < events[0].count; i++)
        FUZZ_CHECK(fuzz_same_event(&events[0], i, &events[1], i));
    evf_events_free(&events[0]);
    evf_events_free(&events[1]);
    if (status[0] == EVF_OK)
        fuzz_recording(data, size, &options);
    return 0;
}
