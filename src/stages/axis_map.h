/* Stages that map x and y each alone. Any number of them in a row cost one look-up an axis. */
#ifndef EVF_STAGES_AXIS_MAP_H
#define EVF_STAGES_AXIS_MAP_H

#include "stages/work.h"

/* A coordinate goes through these in order. One below 0 is held modulo 65,536. */
typedef struct {
    bool crops; /* Keeps [first, end) alone. */
    int32_t first;
    int32_t end;
    uint32_t sensor; /* If not 0, a cropped coordinate from here on counts as off the sensor. */
    bool mirrors;    /* Negates. */
    int32_t offset;
    double factor;          /* The product is rounded down. */
    uint32_t scaled_sensor; /* What lay beyond `sensor` stays beyond this. */
} evf_axis_map;

#define EVF_AXIS_UNCHANGED ((evf_axis_map){.factor = 1})

/* The maps of consecutive stages in one window, and their composition. Zeroed, it is empty. */
typedef struct {
    evf_axis_map (*maps)[2];
    size_t count;
    size_t room;
    uint32_t *entries[2];
    size_t filled[2];
    size_t entry_room[2];
} evf_axis_tables;

void evf_axis_tables_release(evf_axis_tables *tables);
void evf_axis_tables_clear(evf_axis_tables *tables);
evf_status evf_axis_tables_add(evf_axis_tables *tables, const evf_axis_map maps[2], evf_error *err);
evf_status evf_axis_tables_apply(evf_axis_tables *tables, evf_work *work, evf_error *err);

/* The pixel whose centre is nearest, the even one at a tie. Far beyond any sensor, 32,768. */
static inline uint16_t evf_nearest_pixel(float position) {
    const float rounder = 0x1.8p23F;
    return position > -32768.0F && position < 65535.0F
               ? (uint16_t)(int32_t)(position + rounder - rounder)
               : 32768;
}

/* A coordinate with its sign: those from 32,768 on are below 0, unless the sensor has them. */
static inline int32_t evf_signed_pixel(uint16_t pixel, uint32_t sensor) {
    return pixel < 32768 || pixel < sensor ? pixel : pixel - 65536;
}

#endif
