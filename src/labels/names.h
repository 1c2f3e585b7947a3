/* Which column or field of a label file is which. */
#ifndef EVF_LABELS_NAMES_H
#define EVF_LABELS_NAMES_H

#include "formats/text/fields.h"
#include "labels/table.h"

typedef struct {
    evf_text name;
    bool is_numeric; /* As far as the first row shows. */
} evf_label_column;

enum {
    EVF_NO_PLACE = -1,
    /* Bits of the fields that all labels need. */
    EVF_REQUIRED_LABEL_FIELDS = (1 << (EVF_LABEL_H + 1)) - 1
};

typedef struct {
    int places[EVF_LABEL_FIELDS];
    evf_time_unit unit; /* That the time column's name states. */
} evf_label_places;

/* The field that a name stands for, in any case and punctuation; or EVF_LABEL_FIELDS. */
evf_label_field evf_label_field_named(evf_text name);

/* Of several columns for one field, numbers go before text and the standard name before others; a
 * tie is an error, whose message lacks the file's name. Warns of columns that look as if they
 * were meant to count, and do not. */
evf_status evf_place_label_columns(const evf_label_column *columns, size_t count, const char *path,
                                   const evf_context *context, evf_label_places *found,
                                   evf_error *err);

#endif
