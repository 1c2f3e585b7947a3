/* The frames that AEDAT 4 packets and the chunks of ROS bags are compressed in. */
#ifndef EVF_FORMATS_PACKETS_DECOMPRESS_H
#define EVF_FORMATS_PACKETS_DECOMPRESS_H

#include "evflux/core.h"

enum {
    /* Of a packet or a chunk, both as it is stored and decompressed. */
    EVF_MAX_PACKET_BYTES = 256 << 20
};

typedef enum {
    EVF_STORED_PLAIN,
    EVF_STORED_LZ4,
    EVF_STORED_ZSTD,
    EVF_STORED_BZIP2
} evf_packet_codec;

const char *evf_packet_codec_name(evf_packet_codec codec);

typedef struct {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
} evf_packet_buffer;

/* Keeps a decompressor's context between packets. Starts zeroed. */
typedef struct {
    evf_packet_buffer output;
    evf_packet_codec codec; /* Of `context`. */
    void *context;
} evf_packet_decompressor;

typedef struct {
    evf_packet_codec codec;
    const uint8_t *bytes;
    size_t size;
    bool is_cut_off;    /* Then it gives what can be had. */
    bool states_length; /* The content starts with the 32-bit length of its remainder. */
    size_t limit;       /* Otherwise: a longer content is corrupt. */
} evf_compressed;

/* Fills self->output, which grows only with real output. Messages lack the file and the place. */
evf_status evf_packet_decompress(evf_packet_decompressor *self, const evf_compressed *input,
                                 evf_error *err);
void evf_packet_decompressor_release(evf_packet_decompressor *self);

#endif
