/* A kind's builder, behind the conversion to the type that was asked for. */
#include "core/util.h"
#include "represent/convert.h"
#include "represent/fields.h"
#include "represent/kind.h"

evf_status evf_builder_create(const evf_tensor_spec *spec, unsigned siblings, evf_builder **builder,
                              evf_error *err) {
    *builder = NULL;
    evf_builder *self = NULL;
    EVF_TRY(spec->kind->create(spec, siblings, &self, err));
    *self = (evf_builder){.spec = *spec};
    *builder = self;
    return EVF_OK;
}

void evf_builder_destroy(evf_builder *builder) {
    if (!builder)
        return;
    evf_free(builder->unconverted);
    builder->spec.kind->destroy(builder);
}

evf_status evf_builder_begin(evf_builder *builder, const evf_window_head *window, evf_error *err) {
    const evf_tensor_spec *spec = &builder->spec;
    builder->out = window->out;
    builder->window = *window;
    if (window->out && spec->computed_type != spec->shape.type) {
        if (!builder->unconverted)
            EVF_TRY(evf_allocate(spec->cells, evf_type_size(spec->computed_type),
                                 &builder->unconverted, err));
        builder->window.out = builder->unconverted;
    }
    return spec->kind->begin(builder, &builder->window, err);
}

evf_status evf_builder_add(evf_builder *builder, const evf_chunk *chunk, evf_error *err) {
    return chunk->events.count > 0 ? builder->spec.kind->add(builder, chunk, err) : EVF_OK;
}

evf_status evf_builder_take(evf_builder *builder, evf_error *err) {
    const evf_tensor_spec *spec = &builder->spec;
    EVF_TRY(spec->kind->take(builder, err));
    if (builder->window.out != builder->out)
        evf_convert_cells(builder->unconverted, spec->computed_type, spec->cells, builder->out,
                          spec->shape.type);
    return EVF_OK;
}
