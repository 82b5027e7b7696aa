#include "src/registration/itk_hdf5.h"

#include "src/core/hdf5.h"

#include <math.h>
#include <stdio.h>

enum { LONGEST_NAME = 128 };

typedef struct hdf5_file {
    gp_hid id;
    char group[32];
} hdf5_file;

/* Its ids are negative if it is not there. */
typedef struct dataset {
    gp_hid id, type;
    int64_t count;
} dataset;

static dataset open_dataset(const hdf5_file *file, const char *name) {
    char path[LONGEST_NAME];
    snprintf(path, sizeof path, "%s/%s", file->group, name);
    const gp_hid id = gp_h5.H5Dopen2(file->id, path, GP_H5_DEFAULT);
    const gp_hid space = gp_h5.H5Dget_space(id);
    const int64_t count = gp_h5.H5Sget_simple_extent_npoints(space);
    gp_h5.H5Idec_ref(space);
    return (dataset){id, gp_h5.H5Dget_type(id), count};
}

/* Closes it too. With no `out` it only closes. */
static bool read_dataset(dataset set, gp_hid type, void *out) {
    const bool read =
        out && gp_h5.H5Dread(set.id, type, GP_H5_ALL, GP_H5_ALL, GP_H5_DEFAULT, out) >= 0;
    gp_h5.H5Idec_ref(set.type);
    gp_h5.H5Idec_ref(set.id);
    return read;
}

static int open_entry(const hdf5_file *file, gp_itk_entries *all, gp_error *err) {
    const dataset set = open_dataset(file, "TransformType");
    const bool text = set.count == 1 && gp_h5.H5Tget_class(set.type) == GP_H5_STRING;
    const bool varies = text && gp_h5.H5Tis_variable_str(set.type) > 0;
    char name[LONGEST_NAME] = "";
    char *allocated = NULL;
    void *out = varies                                              ? (void *)&allocated
                : text && gp_h5.H5Tget_size(set.type) < sizeof name ? name
                                                                    : NULL;
    if (!read_dataset(set, set.type, out))
        return GP_FAIL(err, GP_EDATA, "%s has no TransformType that can be read", file->group);
    const int rc = gp_itk_open_entry(all, allocated ? allocated : name, err);
    gp_h5.H5free_memory(allocated);
    return rc;
}

/* Up to version 4.12, ITK left an s out of these names. */
static int read_numbers(const hdf5_file *file, bool fixed, gp_itk_entry *entry, gp_error *err) {
    const char *name = fixed ? "TransformFixedParameters" : "TransformParameters";
    dataset set = open_dataset(file, name);
    if (set.id < 0)
        set = open_dataset(file, fixed ? "TranformFixedParameters" : "TranformParameters");
    if (set.count < 0)
        return GP_FAIL(err, GP_EDATA, "%s has no %s", file->group, name);
    const int rc = fixed ? GP_OK : gp_itk_reserve(entry, set.count, err);
    double *values = !fixed ? entry->parameters : set.count <= GP_MAX_FIXED ? entry->fixed : NULL;
    if (fixed)
        entry->fixed_count = set.count;
    bool good = read_dataset(set, *gp_h5.native_double, rc == GP_OK ? values : NULL);
    if (rc < 0 || !values)
        return rc;
    for (int64_t i = 0; good && i < set.count; i++)
        good = isfinite(values[i]);
    return good ? GP_OK
                : GP_FAIL(err, GP_EDATA, "the %s of %s are damaged, or not all finite numbers",
                          name, file->group);
}

static int read_entries(hdf5_file *file, gp_itk_entries *all, gp_error *err) {
    if (gp_h5.H5Lexists(file->id, "/TransformGroup", GP_H5_DEFAULT) <= 0)
        return GP_FAIL(err, GP_EDATA, "this HDF5 file has no TransformGroup, so it is not ITK's");
    int rc = GP_OK;
    for (int i = 0; rc == GP_OK; i++) {
        snprintf(file->group, sizeof file->group, "/TransformGroup/%d", i);
        const int exists = gp_h5.H5Lexists(file->id, file->group, GP_H5_DEFAULT);
        if (exists <= 0)
            return exists ? GP_FAIL(err, GP_EDATA, "its TransformGroup is damaged") : GP_OK;
        if ((rc = open_entry(file, all, err)) == GP_OK &&
            strcmp(all->open.name, "CompositeTransform") != 0 &&
            (rc = read_numbers(file, true, &all->open, err)) == GP_OK)
            rc = read_numbers(file, false, &all->open, err);
    }
    return rc;
}

int gp_itk_read_hdf5(gp_itk_entries *all, const char *path, gp_error *err) {
    hdf5_file file;
    int rc = gp_hdf5_lock(err);
    if (rc < 0)
        return rc;
    file.id = gp_h5.H5Fopen(path, GP_H5_READ_ONLY, GP_H5_DEFAULT);
    rc = file.id < 0
             ? GP_FAIL(err, GP_EDATA,
                       "the HDF5 file is damaged, cut short, still being written, or a pipe")
             : read_entries(&file, all, err);
    gp_h5.H5Idec_ref(file.id);
    gp_hdf5_unlock();
    return rc;
}
