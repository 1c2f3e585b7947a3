/* Memory for results, and event columns from arrays of any type. */
#include "binding.h"

#include "gather.h"

static PyObject *allocate(PyObject *module, PyObject *arguments) {
    (void)module;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(arguments, "n", &size))
        return NULL;
    void *memory = NULL;
    evf_error err;
    if (evf_allocate((size_t)size, 1, &memory, &err) != EVF_OK)
        return py_raise(&err);
    return py_own_memory(memory, (size_t)size);
}

static PyObject *gather(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *columns = NULL;
    unsigned threads = 0;
    PY_EVENTS(borrowed);
    evf_fields source;
    if (!PyArg_ParseTuple(arguments, "OO&", &columns, py_as_threads, &threads) ||
        !py_borrow_fields(columns, borrowed.views, &source))
        return NULL;
    evf_events events;
    py_call call;
    py_call_begin(&call, threads);
    return py_end_with_events(
        &call, evf_fields_gather(&source, &call.context, &events, &call.error), &events);
}

PyMethodDef py_arrays_methods[] = {
    {"allocate", allocate, METH_VARARGS, NULL}, {"gather", gather, METH_VARARGS, NULL}, {0}};
