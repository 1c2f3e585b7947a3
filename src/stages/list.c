/* Lists of stages, and the checking of their arguments. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/file.h"
#include "core/memory.h"
#include "core/util.h"
#include "stages/stage.h"

static const evf_stage_kind *const table[] = {
#define EVF_STAGE(name) &evf_stage_##name,
#include "stages/table.inc"
#undef EVF_STAGE
};

static evf_status find_kind(const char *name, const evf_stage_kind **kind, evf_error *err) {
    char names[1024] = "";
    for (size_t i = 0; i < EVF_COUNT_OF(table); i++) {
        *kind = table[i];
        if (name && strcmp(name, table[i]->name) == 0)
            return EVF_OK;
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", table[i]->name);
    }
    return evf_fail(err, EVF_INVALID, "there is no stage '%s', only %s", name ? name : "", names);
}

evf_stage evf_stage_share(const evf_stage *stage) {
    if (stage->data)
        atomic_fetch_add(&stage->data->users, 1);
    return *stage;
}

void evf_stage_release(evf_stage *stage) {
    if (stage->data && atomic_fetch_sub(&stage->data->users, 1) == 1) {
        evf_free(stage->data->bytes);
        free(stage->data);
    }
    stage->data = NULL;
}

evf_status evf_stages_create(evf_stages **stages, evf_error *err) {
    *stages = calloc(1, sizeof **stages);
    return *stages ? EVF_OK : evf_fail_memory(err);
}

void evf_stages_destroy(evf_stages *stages) {
    if (!stages)
        return;
    for (size_t i = 0; i < stages->count; i++)
        evf_stage_release(&stages->items[i]);
    free(stages->items);
    free(stages);
}

void evf_stages_set_position(evf_stages *stages, uint32_t position) {
    stages->position = position;
}

static evf_status reserve(evf_stages *stages, size_t more, evf_error *err) {
    return evf_reserve(&stages->items, &stages->capacity, stages->count + more, sizeof(evf_stage),
                       err);
}

evf_status evf_stages_append(evf_stages *stages, const evf_stage *stage, void *bytes, size_t size,
                             evf_error *err) {
    evf_stage added = *stage;
    evf_status status = reserve(stages, 1, err);
    if (status == EVF_OK && bytes) {
        added.data = calloc(1, sizeof *added.data);
        status = added.data ? EVF_OK : evf_fail_memory(err);
    }
    if (status != EVF_OK) {
        evf_free(bytes);
        return status;
    }
    if (bytes) {
        atomic_init(&added.data->users, 1);
        added.data->size = size;
        added.data->bytes = bytes;
    }
    stages->items[stages->count++] = added;
    return EVF_OK;
}

evf_status evf_stages_extend(evf_stages *stages, const evf_stages *more, evf_error *err) {
    if (!more || more->count == 0)
        return EVF_OK;
    const size_t count = more->count;
    EVF_TRY(reserve(stages, count, err));
    if (stages->count == 0)
        stages->position = more->position;
    for (size_t i = 0; i < count; i++)
        stages->items[stages->count++] = evf_stage_share(&more->items[i]);
    return EVF_OK;
}

static evf_stage_value value_of(const evf_stage_parameter *parameter, double number) {
    if (parameter->is_whole)
        return (evf_stage_value){.whole = evf_whole_of(number)};
    /* Adding 0 turns -0 into 0, so both have one digest. */
    return (evf_stage_value){.real = number + 0.0};
}

static evf_status check_argument(const evf_stage_parameter *parameter,
                                 const evf_stage_argument *argument, evf_error *err) {
    const char *name = parameter->name;
    const size_t count = argument->count;
    if (parameter->shape == EVF_TAKES_LIST && count % parameter->group != 0)
        return evf_fail(err, EVF_INVALID, "%s takes groups of %u numbers, not %zu numbers", name,
                        parameter->group, count);
    if (parameter->shape == EVF_TAKES_ONE && count != 1)
        return evf_fail(err, EVF_INVALID, "%s takes one number, not %zu", name, count);
    if (parameter->shape != EVF_TAKES_LIST && (count < 1 || count > 2))
        return evf_fail(err, EVF_INVALID, "%s takes one number or two, not %zu", name, count);
    for (size_t i = 0; i < count; i++) {
        const double value = argument->values[i];
        if (!(value >= parameter->least) && parameter->most >= 0x1p63)
            return evf_fail(err, EVF_INVALID, "%s must be %g or more, not %g", name,
                            parameter->least, value);
        if (!(value >= parameter->least && value <= parameter->most))
            return evf_fail(err, EVF_INVALID, "%s must be from %g to %g, not %g", name,
                            parameter->least, parameter->most, value);
        if (parameter->is_whole && value != floor(value))
            return evf_fail(err, EVF_INVALID, "%s must be whole, not %g", name, value);
    }
    if (parameter->shape == EVF_TAKES_RANGE && argument->values[0] > argument->values[count - 1])
        return evf_fail(err, EVF_INVALID, "%s is (least, most), not (%g, %g)", name,
                        argument->values[0], argument->values[1]);
    return EVF_OK;
}

static size_t parameter_count(const evf_stage_kind *kind) {
    size_t count = 0;
    while (count < EVF_STAGE_MAX_PARAMETERS && kind->parameters[count].name)
        count++;
    return count;
}

/* Sets given[i] to the argument for parameter i. */
static evf_status match_arguments(const evf_stage_kind *kind, const evf_stage_argument *arguments,
                                  size_t count, const evf_stage_argument **given, evf_error *err) {
    const size_t known = parameter_count(kind);
    for (size_t a = 0; a < count; a++) {
        size_t i = 0;
        while (i < known && strcmp(kind->parameters[i].name, arguments[a].name) != 0)
            i++;
        if (i == known)
            return evf_fail(err, EVF_INVALID, "there is no parameter '%s'", arguments[a].name);
        if (given[i])
            return evf_fail(err, EVF_INVALID, "%s is given twice", arguments[a].name);
        EVF_TRY(check_argument(&kind->parameters[i], &arguments[a], err));
        given[i] = &arguments[a];
    }
    return EVF_OK;
}

static evf_status add_kind(evf_stages *stages, const evf_stage_kind *kind,
                           const evf_stage_argument *arguments, size_t count, evf_error *err) {
    const evf_stage_argument *given[EVF_STAGE_MAX_PARAMETERS] = {0};
    const evf_stage_argument *list = NULL;
    EVF_TRY(match_arguments(kind, arguments, count, given, err));
    evf_stage stage = {.kind = kind};
    for (size_t i = 0; i < parameter_count(kind); i++) {
        const evf_stage_parameter *parameter = &kind->parameters[i];
        if (!given[i] && parameter->is_required)
            return evf_fail(err, EVF_INVALID, "%s is missing", parameter->name);
        const bool is_list = parameter->shape == EVF_TAKES_LIST;
        if (is_list)
            list = given[i];
        stage.values[i][0] = stage.values[i][1] = value_of(parameter, parameter->fallback);
        if (given[i] && !is_list) {
            stage.values[i][0] = value_of(parameter, given[i]->values[0]);
            stage.values[i][1] = value_of(parameter, given[i]->values[given[i]->count - 1]);
        }
    }
    if (kind->check)
        EVF_TRY(kind->check(&stage, err));
    void *bytes = NULL;
    const size_t size = list ? list->count * sizeof(double) : 0;
    if (size > 0) {
        EVF_TRY(evf_allocate(size, 1, &bytes, err));
        memcpy(bytes, list->values, size);
    }
    return evf_stages_append(stages, &stage, bytes, size, err);
}

evf_status evf_stages_add(evf_stages *stages, const char *name, const evf_stage_argument *arguments,
                          size_t count, evf_error *err) {
    const evf_stage_kind *kind = NULL;
    EVF_TRY(find_kind(name, &kind, err));
    const evf_status status = add_kind(stages, kind, arguments, count, err);
    if (status == EVF_INVALID)
        evf_error_prefix(err, "%s", name);
    return status;
}

/* A parameter at its default is left out, so that digests stay the same when a kind gains one. */
static uint64_t hash_stage(const evf_stage *stage, uint64_t hash) {
    const evf_stage_kind *kind = stage->kind;
    hash = evf_hash(kind->name, strlen(kind->name), hash);
    for (size_t i = 0; i < parameter_count(kind); i++) {
        const evf_stage_parameter *parameter = &kind->parameters[i];
        const int64_t fallback = value_of(parameter, parameter->fallback).whole;
        if (stage->values[i][0].whole == fallback && stage->values[i][1].whole == fallback)
            continue;
        hash = evf_hash(parameter->name, strlen(parameter->name), hash);
        hash = evf_hash(stage->values[i], sizeof stage->values[i], hash);
    }
    if (!stage->data)
        return hash;
    uint64_t of_data = stage->data->hash;
    if (of_data == 0)
        stage->data->hash = of_data = evf_hash(stage->data->bytes, stage->data->size, 0);
    return evf_hash(&of_data, sizeof of_data, hash);
}

uint64_t evf_stages_digest(const evf_stages *stages) {
    if (!stages || stages->count == 0)
        return 0;
    uint64_t hash = stages->position;
    for (size_t i = 0; i < stages->count; i++)
        hash = hash_stage(&stages->items[i], hash);
    return hash ? hash : 1;
}
