/* The text header of Prophesee's RAW and DAT streams. */
#ifndef EVF_FORMATS_WORDS_HEADER_H
#define EVF_FORMATS_WORDS_HEADER_H

#include "evflux/read.h"
#include "formats/words/codec.h"

enum {
    /* No later byte has a say in the header. */
    EVF_HEADER_WINDOW = 1 << 16
};

/* The search for the header's end, which can go on as bytes arrive. Starts zeroed. */
typedef struct {
    size_t size;       /* Of the lines that are certainly header. */
    size_t line_start; /* Past `size` once a line may be data: only "% end" then saves it. */
    size_t searched;   /* For the end of that line. */
    bool found;
} evf_header_search;

/* Whether the stream's first `size` bytes are enough for evf_header_parse, however it goes on. */
bool evf_header_is_settled(evf_header_search *search, const uint8_t *bytes, size_t size);

typedef struct {
    evf_format format;
    evf_word_format words;
    size_t data_offset;
    uint32_t width; /* 0 when the header does not say. */
    uint32_t height;
    bool is_cut_off;      /* The stream ends within the header. */
    bool has_two_cameras; /* EVT3 rows at the start come with and without the slave's mark. */
    char details[96];
} evf_header;

/* The format that the header shows, or EVF_FORMAT_AUTO. */
evf_format evf_header_probe(const uint8_t *bytes, size_t size);

/* `bytes` are settled, or the whole stream. `fallback` holds where neither `options` nor the
 * header give the format. Messages start with `name`. */
evf_status evf_header_parse(const uint8_t *bytes, size_t size, const evf_open_options *options,
                            evf_format fallback, const char *name, evf_header *header,
                            evf_error *err);

/* EVF_TAKES_ bits. */
unsigned evf_header_takes(const evf_header *header);

void evf_header_warn(const evf_header *header, const char *name, const evf_context *context);

#endif
