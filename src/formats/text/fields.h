/* Lines, fields and exact decimal numbers, in every spelling that is accepted. */
#ifndef EVF_FORMATS_TEXT_FIELDS_H
#define EVF_FORMATS_TEXT_FIELDS_H

#include "evflux/core.h"

enum {
    EVF_TEXT_MAX_COLUMNS = 64,
    EVF_TEXT_MAX_LINE = 16 << 10,
    /* As a separator: any run of blanks and tabs. */
    EVF_TEXT_BLANKS = ' '
};

typedef struct {
    const char *start;
    const char *end;
} evf_text;

typedef enum {
    EVF_LINE_EMPTY, /* Nothing but blanks, separators and quotes. */
    EVF_LINE_COMMENT,
    EVF_LINE_ROW
} evf_line_kind;

/* Takes the first line, without its LF, off `rest`. */
evf_text evf_text_take_line(evf_text *rest);
evf_line_kind evf_text_line_kind(evf_text line);

typedef struct {
    evf_text items[EVF_TEXT_MAX_COLUMNS];
    size_t count; /* May exceed the items. Empty fields at the end do not count. */
} evf_text_fields;

/* Fields lose their quotes and the blanks around them, and the line a comment at its end. */
void evf_text_split(evf_text line, char separator, evf_text_fields *fields);

/* Whether `text` is `word`, which is in lower case, in any case. */
bool evf_text_is(evf_text text, const char *word);

/* digits * 10^exponent */
typedef struct {
    uint64_t digits;
    int exponent;
    bool negative;
    bool more; /* Further digits, not all zero, did not fit. */
    char mark; /* The decimal point or comma; 'e' for an exponent alone; or 0 for an integer. */
} evf_decimal;

bool evf_decimal_parse(evf_text text, evf_decimal *number);
/* Also takes true and false, and on and off, as 1 and 0. */
bool evf_decimal_parse_flag(evf_text text, evf_decimal *number);

/* Such as 3,811 where decimals have points, or 3.811 between semicolons, where they have commas. */
static inline bool evf_decimal_may_be_grouped(evf_decimal number, char separator) {
    return number.mark == (separator == ';' ? '.' : ',') && number.exponent == -3 &&
           number.digits >= 1000 && number.digits < 1000000;
}

/* number * 10^shift to the nearest integer, ties to even. False when that does not fit. */
bool evf_decimal_round(evf_decimal number, int shift, int64_t *value, bool *exact);

/* For messages: the start of `text`, with control bytes and those beyond ASCII as "?". */
typedef struct {
    char text[64];
} evf_text_excerpt;
evf_text_excerpt evf_text_quote(evf_text text);

#endif
