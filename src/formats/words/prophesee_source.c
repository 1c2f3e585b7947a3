/* RAW and DAT files. */
#include <stdio.h>
#include <stdlib.h>

#include "formats/words/header.h"
#include "formats/words/source_parts.h"
#include "formats/words/word_source.h"

static evf_format probe_raw(const uint8_t *head, size_t size) {
    const evf_format format = evf_header_probe(head, size);
    return format == EVF_FORMAT_DAT ? EVF_FORMAT_AUTO : format;
}

static evf_format probe_dat(const uint8_t *head, size_t size) {
    return evf_header_probe(head, size) == EVF_FORMAT_DAT ? EVF_FORMAT_DAT : EVF_FORMAT_AUTO;
}

static evf_status open_file(evf_source *source, const evf_context *context, evf_error *err) {
    uint8_t *head = NULL;
    size_t size = 0;
    EVF_TRY(evf_source_read_head(source, EVF_HEADER_WINDOW, &head, &size, err));
    evf_header header;
    const evf_status status = evf_header_parse(head, size, &source->options, source->format,
                                               source->file.path, &header, err);
    free(head);
    EVF_TRY(status);
    evf_header_warn(&header, source->file.path, context);
    source->format = header.format;
    source->width = header.width;
    source->height = header.height;
    snprintf(source->details, sizeof source->details, "%s", header.details);
    EVF_TRY(evf_word_source_start(source, &header.words, header.data_offset, err));
    source->takes = evf_header_takes(&header);
    if (header.format == EVF_FORMAT_DAT && header.data_offset == 0 && !source->options.format)
        return evf_word_source_check_plausible(source, "DAT", err);
    return EVF_OK;
}

const evf_source_ops evf_raw_source = {.probe = probe_raw, .open = open_file, EVF_WORD_SOURCE_OPS};
const evf_source_ops evf_dat_source = {.probe = probe_dat, .open = open_file, EVF_WORD_SOURCE_OPS};
