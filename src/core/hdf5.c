#include "src/core/hdf5.h"

#include "src/core/library.h"

#include <pthread.h>

#define SYMBOL(result, name, parameters) GP_CALL_SYMBOL(name)

gp_hdf5 gp_h5;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Its name changes with each minor version, and Debian's has "serial" in it. */
int gp_hdf5_lock(gp_error *err) {
    static gp_library library = {
        "HDF5 files",
        "libhdf5_serial.so.103 libhdf5_serial.so.310 libhdf5.so.103 "
        "libhdf5.so.200 libhdf5.so.310 libhdf5.so.320",
        "libhdf5-103-1",
        "GPUPROC_HDF5",
        GP_HDF5_CALLS(SYMBOL) "H5Lvisit2|H5Lvisit H5T_NATIVE_FLOAT_g H5T_NATIVE_DOUBLE_g "
                              "H5P_CLS_FILE_ACCESS_ID_g H5P_CLS_LINK_ACCESS_ID_g",
        .addresses = &gp_h5};
    const int rc = gp_library_load(&library, err);
    if (rc < 0)
        return rc;
    pthread_mutex_lock(&lock);
    if (gp_h5.H5open() < 0) {
        gp_hdf5_unlock();
        return GP_FAIL(err, GP_ESYSTEM, "libhdf5 failed to start");
    }
    gp_h5.H5Eset_auto2(GP_H5_DEFAULT, NULL, NULL);
    gp_h5.H5PLset_loading_state(0);
    return GP_OK;
}

void gp_hdf5_unlock(void) {
    pthread_mutex_unlock(&lock);
}
