/* Warnings for labels that load, but cannot be what was meant. The labels are sorted by time. */
#ifndef EVF_LABELS_CHECKS_H
#define EVF_LABELS_CHECKS_H

#include "labels/table.h"

/* Boxes as shares of the frame. */
void evf_check_box_unit(const evf_npy_array *labels, const char *path, const evf_context *context);

/* Boxes of a larger, smaller or transposed frame than the sensor's, or with corners for sizes. */
void evf_check_box_frame(const evf_npy_array *labels, uint32_t width, uint32_t height,
                         const char *path, const evf_context *context);

/* Frame numbers, milliseconds or seconds that were read as microseconds. */
void evf_check_label_clock(const evf_npy_array *labels, evf_time_range events, const char *path,
                           const evf_context *context);

/* For messages: "" or a clause, from "; " on, that names the factor by which `labels` would fit. */
const char *evf_label_clock_hint(evf_time_range labels, evf_time_range events);

#endif
