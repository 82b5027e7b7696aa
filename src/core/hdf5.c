#include "src/core/hdf5.h"

#include "kernels/base/size.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

/* Its name changes with each minor version, and Debian's has "serial" in it. */
static void *open_library(void) {
    static const char *const names[] = {"libhdf5_serial.so.103", "libhdf5_serial.so.310",
                                        "libhdf5.so.103",        "libhdf5.so.200",
                                        "libhdf5.so.310",        "libhdf5.so.320"};
    const char *chosen = getenv("GPUPROC_HDF5");
    void *handle = chosen ? dlopen(chosen, RTLD_NOW) : NULL;
    for (int i = 0; !chosen && !handle && i < GP_COUNT(names); i++)
        handle = dlopen(names[i], RTLD_NOW);
    return handle;
}

static bool find(void *handle, const char *name, void *member) {
    const void *address = dlsym(handle, name);
    memcpy(member, &address, sizeof address);
    return address;
}

#define FIND(result, name, parameters) &&find(handle, #name, &library->name)

int gp_hdf5_load(gp_hdf5 *library, gp_error *err) {
    void *handle = open_library();
    if (!(handle GP_HDF5_CALLS(FIND) &&
          find(handle, "H5T_NATIVE_DOUBLE_g", &library->native_double)) ||
        library->H5open() < 0)
        return GP_FAIL(err, GP_ESYSTEM,
                       "HDF5 files need libhdf5; install libhdf5-103-1 on Debian 12, or hdf5 "
                       "elsewhere, or give the library's path in GPUPROC_HDF5");
    library->H5Eset_auto2(GP_H5_DEFAULT, NULL, NULL);
    library->H5PLset_loading_state(0);
    return GP_OK;
}
