/* libhdf5, which is loaded on first use because it and what it links would slow every start. These
 * are the calls that gpuproc makes. Their types have been the same since version 1.10. */
#ifndef GP_CORE_HDF5_H
#define GP_CORE_HDF5_H

#include "kernels/base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef int64_t gp_hid; /* negative after a failure */

enum { GP_H5_DEFAULT = 0, GP_H5_READ_ONLY = 0, GP_H5_ALL = 0, GP_H5_STRING = 3 };

/* clang-format off */
#define GP_HDF5_CALLS(X)                                                                           \
    X(int, H5open, (void))                                                                         \
    X(int, H5Eset_auto2, (gp_hid stack, void *handler, void *context))                             \
    X(int, H5PLset_loading_state, (unsigned kinds))                                                \
    X(int, H5free_memory, (void *memory))                                                          \
    X(int, H5Idec_ref, (gp_hid any))                                                               \
    X(gp_hid, H5Fopen, (const char *path, unsigned flags, gp_hid access))                          \
    X(int, H5Lexists, (gp_hid place, const char *name, gp_hid access))                             \
    X(gp_hid, H5Dopen2, (gp_hid place, const char *name, gp_hid access))                           \
    X(gp_hid, H5Dget_space, (gp_hid dataset))                                                      \
    X(gp_hid, H5Dget_type, (gp_hid dataset))                                                       \
    X(int, H5Dread, (gp_hid dataset, gp_hid type, gp_hid to, gp_hid from, gp_hid how, void *out))  \
    X(int64_t, H5Sget_simple_extent_npoints, (gp_hid space))                                       \
    X(int, H5Tget_class, (gp_hid type))                                                            \
    X(int, H5Tis_variable_str, (gp_hid type))                                                      \
    X(size_t, H5Tget_size, (gp_hid type))
/* clang-format on */

// NOLINTNEXTLINE(bugprone-macro-parentheses): these are a declarator's parts
#define GP_HDF5_MEMBER(result, name, parameters) result(*name) parameters;

typedef struct gp_hdf5 {
    GP_HDF5_CALLS(GP_HDF5_MEMBER)
    const gp_hid *native_double;
} gp_hdf5;

/* The library prints no errors of its own, and loads no plug-ins. Use it from one thread. */
int gp_hdf5_load(gp_hdf5 *calls, gp_error *err);

#endif
