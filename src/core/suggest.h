/* Finding the name that somebody meant. */
#ifndef EVF_CORE_SUGGEST_H
#define EVF_CORE_SUGGEST_H

#include <stddef.h>

/* The name at `index` of a list, or NULL after the last. */
typedef const char *(*evf_name_at)(const void *list, size_t index);

/* The first of the names that are nearest to `given`, or NULL if none is near. Case does not
 * count, and '-' is '_'. A name is near if a few edits lead to it, or if one holds the other. */
const char *evf_nearest_name(const char *given, evf_name_at name_at, const void *list);

#endif
