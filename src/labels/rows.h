/* Label files as text: rows and numbers, in the spellings that the event reader takes. */
#ifndef EVF_LABELS_ROWS_H
#define EVF_LABELS_ROWS_H

#include "evflux/rvt.h"
#include "formats/text/fields.h"

/* Zero it to start. The owner frees `at`, also after a failure. */
typedef struct {
    evf_box *at;
    size_t count;
    size_t capacity;
} evf_box_list;

evf_status evf_box_list_append(evf_box_list *list, const evf_box *box, evf_error *err);

/* A whole file, decoded, with a 0 after it. `text` lies in `*bytes`, which is for free(). */
evf_status evf_label_text_load(const char *path, char **bytes, evf_text *text, evf_error *err);

/* In place, given room for one more byte. Messages lack the file's name, here and below. */
evf_status evf_label_text_decode(char *bytes, size_t size, evf_text *text, evf_error *err);

/* Set `rest` and `separator`, and zero the others. */
typedef struct {
    evf_text rest;
    char separator;
    size_t lines_taken;
    size_t line; /* Where the last row starts. */
    evf_text_fields cells;
} evf_label_rows;

/* Splits the next row, which a quoted cell may continue over lines. There are no cells after the
 * last row. */
evf_status evf_label_rows_next(evf_label_rows *rows, evf_error *err);

/* The nearest double. False unless it is within the range of a float. */
bool evf_label_number(evf_text text, double *value);

/* A cell of the last row. `what` is for the message. */
evf_status evf_label_cell(const evf_label_rows *rows, size_t place, const char *what, double *value,
                          evf_error *err);

/* Whether a number can be a class, or a track. */
bool evf_is_class_id(double value);
bool evf_is_track_id(double value);

#endif
