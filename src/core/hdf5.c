#include "src/core/hdf5.h"

#include "src/core/library.h"

#define SYMBOL(result, name, parameters) GP_CALL_SYMBOL(name)

/* Its name changes with each minor version, and Debian's has "serial" in it. */
int gp_hdf5_load(gp_hdf5 *calls, gp_error *err) {
    static gp_hdf5 loaded;
    static gp_library library = {"HDF5 files",
                                 "libhdf5_serial.so.103 libhdf5_serial.so.310 libhdf5.so.103 "
                                 "libhdf5.so.200 libhdf5.so.310 libhdf5.so.320",
                                 "libhdf5-103-1",
                                 "GPUPROC_HDF5",
                                 GP_HDF5_CALLS(SYMBOL) "H5T_NATIVE_DOUBLE_g",
                                 .addresses = &loaded};
    const int rc = gp_library_load(&library, err);
    if (rc < 0)
        return rc;
    *calls = loaded;
    if (calls->H5open() < 0)
        return GP_FAIL(err, GP_ESYSTEM, "libhdf5 failed to start");
    calls->H5Eset_auto2(GP_H5_DEFAULT, NULL, NULL);
    calls->H5PLset_loading_state(0);
    return GP_OK;
}
