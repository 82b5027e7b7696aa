/* libhdf5, which is loaded on first use because it and what it links would slow every start. These
 * are the calls that gpuproc makes. Their types have been the same since version 1.10. */
#ifndef GP_CORE_HDF5_H
#define GP_CORE_HDF5_H

#include "kernels/base/error.h"

#include <stddef.h>
#include <stdint.h>

#define GP_HDF5_MAGIC "\x89HDF\r\n\x1a\n"

typedef int64_t gp_hid; /* negative after a failure */

enum { GP_H5_DEFAULT = 0, GP_H5_READ_ONLY = 0, GP_H5_ALL = 0 };
enum { GP_H5_INTEGER, GP_H5_FLOAT, GP_H5_STRING = 3, GP_H5_ENUM = 8 }; /* classes of types */

/* How the library is to copy a file that lies in memory. */
typedef struct gp_h5_image_callbacks {
    void *(*allocate)(size_t size, int operation, void *context);
    void *(*copy)(void *to, const void *from, size_t size, int operation, void *context);
    void *(*reallocate)(void *image, size_t size, int operation, void *context);
    int (*release)(void *image, int operation, void *context);
    void *(*copy_context)(void *context);
    int (*release_context)(void *context);
    void *context;
} gp_h5_image_callbacks;

/* The description of a link starts with its kind, which is 0 for a hard one. */
typedef int gp_h5_link_visitor(gp_hid group, const char *path, const int *kind, void *context);
typedef int gp_h5_external_link_guard(const char *file, const char *group, const char *other_file,
                                      const char *object, unsigned *flags, gp_hid access,
                                      void *context);

/* clang-format off */
#define GP_HDF5_CALLS(X)                                                                           \
    X(int, H5open, (void))                                                                         \
    X(int, H5Eset_auto2, (gp_hid stack, void *handler, void *context))                             \
    X(int, H5PLset_loading_state, (unsigned kinds))                                                \
    X(int, H5free_memory, (void *memory))                                                          \
    X(int, H5Idec_ref, (gp_hid any))                                                               \
    X(int, H5Iget_type, (gp_hid any))                                                              \
    X(gp_hid, H5Fopen, (const char *path, unsigned flags, gp_hid access))                          \
    X(int, H5Lexists, (gp_hid place, const char *name, gp_hid access))                             \
    X(gp_hid, H5Oopen, (gp_hid place, const char *name, gp_hid access))                            \
    X(gp_hid, H5Aopen, (gp_hid object, const char *name, gp_hid access))                           \
    X(gp_hid, H5Aget_space, (gp_hid attribute))                                                    \
    X(int, H5Aread, (gp_hid attribute, gp_hid type, void *out))                                    \
    X(gp_hid, H5Dopen2, (gp_hid place, const char *name, gp_hid access))                           \
    X(gp_hid, H5Dget_create_plist, (gp_hid dataset))                                               \
    X(uint64_t, H5Dget_offset, (gp_hid dataset))                                                   \
    X(gp_hid, H5Dget_space, (gp_hid dataset))                                                      \
    X(gp_hid, H5Dget_type, (gp_hid dataset))                                                       \
    X(int, H5Dread, (gp_hid dataset, gp_hid type, gp_hid to, gp_hid from, gp_hid how, void *out))  \
    X(gp_hid, H5Pcreate, (gp_hid kind))                                                            \
    X(int, H5Pall_filters_avail, (gp_hid creation))                                                \
    X(int, H5Pget_external_count, (gp_hid creation))                                               \
    X(int, H5Pget_layout, (gp_hid creation))                                                       \
    X(int, H5Pset_elink_cb, (gp_hid access, gp_h5_external_link_guard *guard, void *context))      \
    X(int, H5Pset_fapl_core, (gp_hid access, size_t increment, _Bool writes_back))                 \
    X(int, H5Pset_file_image, (gp_hid access, void *bytes, size_t size))                           \
    X(int, H5Pset_file_image_callbacks, (gp_hid access, gp_h5_image_callbacks *callbacks))         \
    X(int, H5Sget_simple_extent_dims, (gp_hid space, int64_t *lengths, int64_t *most))             \
    X(int64_t, H5Sget_simple_extent_npoints, (gp_hid space))                                       \
    X(int, H5Sget_simple_extent_type, (gp_hid space))                                              \
    X(gp_hid, H5Tcopy, (gp_hid type))                                                              \
    X(int, H5Tequal, (gp_hid a, gp_hid b))                                                         \
    X(int, H5Tget_class, (gp_hid type))                                                            \
    X(size_t, H5Tget_ebias, (gp_hid type))                                                         \
    X(gp_hid, H5Tget_native_type, (gp_hid type, int direction))                                    \
    X(int, H5Tget_sign, (gp_hid type))                                                             \
    X(size_t, H5Tget_size, (gp_hid type))                                                          \
    X(int, H5Tis_variable_str, (gp_hid type))                                                      \
    X(int, H5Tset_order, (gp_hid type, int order))
/* clang-format on */

// NOLINTNEXTLINE(bugprone-macro-parentheses): these are a declarator's parts
#define GP_HDF5_MEMBER(result, name, parameters) result(*name) parameters;

typedef struct gp_hdf5 {
    GP_HDF5_CALLS(GP_HDF5_MEMBER)
    int (*H5Lvisit)(gp_hid group, int index, int order, gp_h5_link_visitor *visit, void *context);
    const gp_hid *native_float, *native_double, *file_access, *link_access;
} gp_hdf5;

extern gp_hdf5 gp_h5;

/* Most builds of the library allow one thread at a time, so calls go between these two. It prints
 * no errors of its own, and loads no plug-ins. After a failure there is nothing to unlock. */
int gp_hdf5_lock(gp_error *err);
void gp_hdf5_unlock(void);

#endif
