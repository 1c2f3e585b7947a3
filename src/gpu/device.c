#include "gpu/device.h"

#include <limits.h>
#include <stdlib.h>

#include "core/os/system.h"
#include "core/util.h"

enum {
    UNOPENED,
    UNCHECKED,
    READY,
    REFUSED
};

evf_status evf_gpu_check_process(evf_gpu_device *device, evf_error *err) {
    const int self = evf_os_process_id();
    int owner = 0;
    if (atomic_compare_exchange_strong(&device->process, &owner, self) || owner == self)
        return EVF_OK;
    return evf_fail(err, EVF_BACKEND,
                    "this process was forked after its parent had used the driver; start workers "
                    "with 'spawn', or use the cpu back end");
}

static evf_status chosen_index(int *index, evf_error *err) {
    char text[256];
    *index = -1;
    if (!evf_os_variable("EVFLUX_GPU_DEVICE", text, sizeof text))
        return EVF_OK;
    char *end = NULL;
    const long value = strtol(text, &end, 10);
    if (*end || value < 0 || value > INT_MAX)
        return evf_fail(err, EVF_BACKEND, "EVFLUX_GPU_DEVICE is '%s', not a device's number", text);
    *index = (int)value;
    return EVF_OK;
}

static evf_status refuse(evf_gpu_device *device, const evf_error *reason) {
    device->refusal = *reason;
    atomic_store(&device->state, REFUSED);
    return EVF_BACKEND;
}

/* A missing driver and a wrong result are final. After a lack of memory, or a check that could
 * not run, the next call tries again. */
static evf_status open_and_check(evf_gpu_device *device, evf_error *reason) {
    if (atomic_load(&device->state) == UNOPENED) {
        int index = -1;
        EVF_TRY(chosen_index(&index, reason));
        const evf_status status = device->driver->open(index, &device->properties, reason);
        if (status != EVF_OK)
            return status == EVF_NO_MEMORY ? status : refuse(device, reason);
        atomic_store(&device->state, UNCHECKED);
    }
    if (atomic_load(&device->state) == UNCHECKED) {
        const evf_status status = evf_gpu_self_check(device, reason);
        if (status != EVF_OK)
            return status == EVF_CORRUPT ? refuse(device, reason) : status;
        atomic_store(&device->state, READY);
    }
    return EVF_OK;
}

evf_status evf_gpu_prepare(evf_gpu_device *device, evf_error *err) {
    evf_error reason;
    evf_status status = evf_gpu_check_process(device, &reason);
    if (status == EVF_OK) {
        evf_mutex_lock(&device->open_lock);
        status = open_and_check(device, &reason);
        evf_mutex_unlock(&device->open_lock);
    }
    const bool refused = atomic_load(&device->state) == REFUSED;
    if (status == EVF_OK && !refused)
        return EVF_OK;
    return evf_fail(err, EVF_BACKEND, "the %s back end cannot run: %s", device->name,
                    refused ? device->refusal.message : reason.message);
}

bool evf_gpu_is_ready(const evf_gpu_device *device) {
    return atomic_load(&device->state) == READY;
}

evf_status evf_gpu_enter(evf_gpu_device *device, void **scope, evf_error *err) {
    *scope = NULL;
    EVF_TRY(evf_gpu_check_process(device, err));
    return device->driver->enter ? device->driver->enter(scope, err) : EVF_OK;
}

void evf_gpu_leave(const evf_gpu_device *device, void *scope) {
    if (device->driver->leave)
        device->driver->leave(scope);
}
