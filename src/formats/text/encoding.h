/* Byte-order marks, UTF-16 and the ends of lines. */
#ifndef EVF_FORMATS_TEXT_ENCODING_H
#define EVF_FORMATS_TEXT_ENCODING_H

#include "evflux/core.h"

typedef struct {
    unsigned mark_bytes;
    unsigned unit_bytes;
    unsigned low_byte; /* Its place in a UTF-16 unit. */
    bool cr_ends_lines;
} evf_text_encoding;

/* From a file's first bytes. */
evf_text_encoding evf_text_find_encoding(const uint8_t *head, size_t size);

/* Makes `count` characters bytes, in place, with LF at the ends of lines. */
void evf_text_normalise(const evf_text_encoding *encoding, char *text, size_t count);

/* Finds whether CR alone ends the lines of normalised text, and then makes each a LF. */
void evf_text_find_line_ends(evf_text_encoding *encoding, char *text, size_t count);

#endif
