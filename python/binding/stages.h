/* Lists of stages, which evflux._stages makes. */
#ifndef EVF_BINDING_STAGES_H
#define EVF_BINDING_STAGES_H

#include "binding.h"

extern const py_handle_type py_stages_type;

/* For "O&": None or such a capsule, to a `const evf_stages *` that borrows from it. */
int py_as_stages(PyObject *object, void *address);

#endif
