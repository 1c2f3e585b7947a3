#include "formats/text/encoding.h"

#include "core/util.h"

evf_text_encoding evf_text_find_encoding(const uint8_t *head, size_t size) {
    if (size >= 3 && memcmp(head, "\xEF\xBB\xBF", 3) == 0)
        return (evf_text_encoding){.mark_bytes = 3, .unit_bytes = 1};
    if (size >= 2 && (evf_load16(head) == 0xFEFF || evf_load16(head) == 0xFFFE))
        return (evf_text_encoding){.mark_bytes = 2, .unit_bytes = 2, .low_byte = head[0] == 0xFE};
    return (evf_text_encoding){.unit_bytes = 1};
}

void evf_text_normalise(const evf_text_encoding *encoding, char *text, size_t count) {
    for (size_t i = 0; encoding->unit_bytes == 2 && i < count; i++) {
        const unsigned code = (unsigned)(uint8_t)text[2 * i + 1 - encoding->low_byte] << 8 |
                              (uint8_t)text[2 * i + encoding->low_byte];
        const unsigned greek_mu = 0x3BC, micro_sign = 0xB5;
        text[i] = (char)(code <= UINT8_MAX ? code : code == greek_mu ? micro_sign : '?');
    }
    for (size_t i = 0; encoding->cr_ends_lines && i < count; i++)
        if (text[i] == '\r')
            text[i] = '\n';
}

void evf_text_find_line_ends(evf_text_encoding *encoding, char *text, size_t count) {
    encoding->cr_ends_lines = !memchr(text, '\n', count);
    evf_text_normalise(&(evf_text_encoding){.cr_ends_lines = encoding->cr_ends_lines}, text, count);
}
