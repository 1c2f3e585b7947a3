/* What the topics on labels and pictures share. */
#ifndef EVF_BINDING_LABELS_H
#define EVF_BINDING_LABELS_H

#include "binding.h"
#include "evflux/labels.h"

typedef struct {
    const char **at;
    size_t count;
} py_names;

#define PY_NAMES(name) __attribute__((cleanup(py_release_names))) py_names name = {0}

void py_release_names(py_names *names);

/* A tuple of bytes, to a py_names that borrows them. */
int py_as_names(PyObject *object, void *address);

#endif
