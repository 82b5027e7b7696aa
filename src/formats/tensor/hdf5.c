/* The numeric data sets of an HDF5 file. No other file that it points to is ever opened. */
#include "src/core/hdf5.h"

#include "src/formats/arrays.h"
#include "src/formats/raw.h"

#include <stdlib.h>

/* The library's codes. */
enum { DATASET = 5, NULL_SPACE = 2, VIRTUAL = 3, LITTLE_ENDIAN_ORDER = 0, MOST_AXES = 32 };

enum { USER_BLOCK = 512, HALF_BIAS = 15 };

/* MATLAB puts a block of its own first. */
static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, GP_HDF5_MAGIC) ||
           (size > USER_BLOCK &&
            GP_STARTS_WITH(bytes + USER_BLOCK, size - USER_BLOCK, GP_HDF5_MAGIC));
}

typedef struct opened {
    gp_hid id, links;
} opened;

/* With these, the library reads the source's bytes where they lie. */
static void *lend(size_t size, int operation, void *bytes) {
    return bytes;
}

static void *copy_nothing(void *to, const void *from, size_t size, int operation, void *bytes) {
    return to == from ? to : NULL;
}

static int release_nothing(void *image, int operation, void *bytes) {
    return 0;
}

static void *share_context(void *bytes) {
    return bytes;
}

static int keep_context(void *bytes) {
    return 0;
}

// NOLINTBEGIN(readability-non-const-parameter): the library gives the type
static int refuse_link(const char *file, const char *group, const char *other_file,
                       const char *object, unsigned *flags, gp_hid access, void *context) {
    return -1;
}
// NOLINTEND(readability-non-const-parameter)

/* The library takes two files of one name for the same, and wants no real file to have it. */
static int open_image(opened *file, const gp_source *source, gp_error *err) {
    void *bytes = (void *)source->bytes;
    gp_h5_image_callbacks lending = {lend,          copy_nothing, NULL, release_nothing,
                                     share_context, keep_context, bytes};
    char name[64];
    snprintf(name, sizeof name, "/dev/null/%p", (void *)file);
    const gp_hid access = gp_h5.H5Pcreate(*gp_h5.file_access);
    *file = (opened){-1, gp_h5.H5Pcreate(*gp_h5.link_access)};
    if (gp_h5.H5Pset_elink_cb(file->links, refuse_link, NULL) >= 0 &&
        gp_h5.H5Pset_fapl_core(access, 1, false) >= 0 &&
        gp_h5.H5Pset_file_image_callbacks(access, &lending) >= 0 &&
        gp_h5.H5Pset_file_image(access, bytes, source->size) >= 0)
        file->id = gp_h5.H5Fopen(name, GP_H5_READ_ONLY, access);
    gp_h5.H5Idec_ref(access);
    return file->id < 0 ? GP_FAIL(err, GP_EDATA,
                                  "the HDF5 file is damaged, cut short or still being written")
                        : GP_OK;
}

static void close_file(void *opaque) {
    opened *file = opaque;
    if (gp_hdf5_lock(&(gp_error){0}) == GP_OK) {
        gp_h5.H5Idec_ref(file->links);
        gp_h5.H5Idec_ref(file->id);
        gp_hdf5_unlock();
    }
    free(file);
}

/* All but `id` are negative if the object is not a data set. */
typedef struct dataset {
    gp_hid id, type, space, creation;
    gp_hid as; /* the type that it is read as */
} dataset;

static dataset open_dataset(const opened *file, const char *path) {
    const gp_hid id = gp_h5.H5Oopen(file->id, path, file->links);
    if (id < 0 || gp_h5.H5Iget_type(id) != DATASET)
        return (dataset){id, -1, -1, -1, -1};
    return (dataset){id, gp_h5.H5Dget_type(id), gp_h5.H5Dget_space(id),
                     gp_h5.H5Dget_create_plist(id), -1};
}

static void close_dataset(const dataset *set) {
    const gp_hid ids[] = {set->as, set->creation, set->space, set->type, set->id};
    for (int i = 0; i < GP_COUNT(ids); i++) {
        if (ids[i] >= 0)
            gp_h5.H5Idec_ref(ids[i]);
    }
}

/* h5py stores bool as an enumeration. */
static bool is_numeric(const dataset *set) {
    const int class = gp_h5.H5Tget_class(set->type);
    return (class == GP_H5_INTEGER || class == GP_H5_FLOAT || class == GP_H5_ENUM) &&
           gp_h5.H5Tget_size(set->type) <= sizeof(double) &&
           gp_h5.H5Sget_simple_extent_type(set->space) != NULL_SPACE;
}

/* Sets `as`, and returns whether the samples are uint64. */
static bool choose_type(dataset *set, gp_dtype *dtype) {
    const int class = gp_h5.H5Tget_class(set->type);
    int size = (int)gp_h5.H5Tget_size(set->type);
    if (class == GP_H5_FLOAT) {
        *dtype = size == 2 && gp_h5.H5Tget_ebias(set->type) == HALF_BIAS ? GP_F16
                 : size <= 4                                             ? GP_F32
                                                                         : GP_F64;
        set->as = gp_h5.H5Tcopy(*dtype == GP_F16   ? set->type
                                : *dtype == GP_F32 ? *gp_h5.native_float
                                                   : *gp_h5.native_double);
        gp_h5.H5Tset_order(set->as, LITTLE_ENDIAN_ORDER);
        return false;
    }
    set->as = gp_h5.H5Tget_native_type(set->type, GP_H5_DEFAULT);
    size = (int)gp_h5.H5Tget_size(set->as);
    const bool is_unsigned = gp_h5.H5Tget_sign(set->as) == 0 || (class == GP_H5_ENUM && size == 1);
    if (!gp_dtype_find(is_unsigned && size < 8 ? 'u' : 'i', size, dtype))
        *dtype = GP_DTYPE_COUNT;
    return is_unsigned && size == 8;
}

/* netCDF and the products of satellites declare their missing value so. */
static void read_fill_value(const dataset *set, gp_meaning *meaning) {
    const gp_hid attribute = gp_h5.H5Aopen(set->id, "_FillValue", GP_H5_DEFAULT);
    if (attribute < 0)
        return;
    const gp_hid space = gp_h5.H5Aget_space(attribute);
    meaning->has_missing = gp_h5.H5Sget_simple_extent_npoints(space) == 1 &&
                           gp_h5.H5Aread(attribute, *gp_h5.native_double, &meaning->missing) >= 0;
    gp_h5.H5Idec_ref(space);
    gp_h5.H5Idec_ref(attribute);
}

static int check_storage(const dataset *set, gp_error *err) {
    if (!is_numeric(set))
        return GP_FAIL(err, GP_EDATA, "it is not an array of integers, or of floats up to 64 bits");
    if (gp_h5.H5Pget_layout(set->creation) == VIRTUAL ||
        gp_h5.H5Pget_external_count(set->creation) != 0)
        return GP_FAIL(err, GP_EDATA, "its samples lie in other files; name one of those instead");
    if (gp_h5.H5Pall_filters_avail(set->creation) <= 0)
        return GP_FAIL(err, GP_EDATA,
                       "it is compressed by a plug-in, such as LZF or Blosc; store it with gzip");
    return GP_OK;
}

static int read_samples(const dataset *set, const gp_desc *desc, const gp_source *source,
                        gp_tensor *tensor, gp_error *err) {
    const uint64_t offset = gp_h5.H5Dget_offset(set->id);
    if (offset <= source->size && gp_h5.H5Tequal(set->type, set->as) > 0)
        return gp_raw_read_from(source, offset, desc, false, tensor, err);
    /* Chunks that were never written take no bytes, so a file's size promises nothing. */
    int rc = gp_desc_count(desc) ? gp_source_check_limits(source, desc, 0, err) : GP_OK;
    if (rc < 0 || (rc = gp_source_allocate(source, desc, tensor, err)) < 0 || source->header_only ||
        !gp_desc_count(desc))
        return rc;
    memset(source->samples->data, 0, (size_t)gp_desc_bytes(desc)); /* It may have no fill value. */
    if (gp_h5.H5Dread(set->id, set->as, GP_H5_ALL, GP_H5_ALL, GP_H5_DEFAULT,
                      source->samples->data) < 0)
        return GP_FAIL(err, GP_EDATA, "its samples are damaged");
    return GP_OK;
}

static int read_dataset(dataset *set, const gp_source *source, gp_tensor *tensor, gp_error *err) {
    int rc = check_storage(set, err);
    if (rc < 0)
        return rc;
    int64_t lengths[MOST_AXES];
    gp_desc desc = {.rank = gp_h5.H5Sget_simple_extent_dims(set->space, lengths, NULL)};
    if (desc.rank > GP_MAX_RANK)
        return GP_FAIL(err, GP_EDATA, "the array has more than %d axes", GP_MAX_RANK);
    const bool is_uint64 = choose_type(set, &desc.dtype);
    if (desc.rank < 0 || set->as < 0 || desc.dtype == GP_DTYPE_COUNT)
        return GP_FAIL(err, GP_EDATA, "its shape or its type is damaged");
    memcpy(desc.shape, lengths, (size_t)desc.rank * sizeof *lengths);
    desc.meaning.scale = desc.dtype;
    read_fill_value(set, &desc.meaning);
    if ((rc = gp_desc_check(&desc, err)) < 0 ||
        (rc = read_samples(set, &desc, source, tensor, err)) < 0)
        return rc;
    return is_uint64 ? gp_raw_take_unsigned(source, tensor, err) : GP_OK;
}

static int read_array(void *file, const gp_array *array, const gp_source *source, gp_tensor *tensor,
                      gp_error *err) {
    int rc = gp_hdf5_lock(err);
    if (rc < 0)
        return rc;
    dataset set = open_dataset(file, array->name);
    rc = read_dataset(&set, source, tensor, err);
    close_dataset(&set);
    gp_hdf5_unlock();
    return rc;
}

typedef struct listing {
    gp_arrays *arrays;
    const gp_source *source;
    int status;
    gp_error *err;
} listing;

static int visit_link(gp_hid group, const char *path, const int *kind, void *context) {
    listing *l = context;
    const dataset set = open_dataset(l->arrays->file, path);
    if (*kind == 0 && is_numeric(&set))
        l->status = gp_arrays_add(l->arrays, path, SIZE_MAX, 0, l->err);
    else if (set.id < 0 || (*kind == 0 && set.type >= 0))
        gp_omit(l->source->omissions, GP_OMITS_DATA,
                set.id < 0 ? "what its links lead to" : "its data sets that are not numbers");
    close_dataset(&set);
    return l->status;
}

/* A file may have a great many, so the one that is named is looked for first. */
static int list_arrays(const gp_source *source, gp_arrays *arrays, gp_error *err) {
    opened *file = arrays->file = malloc(sizeof *file);
    const int rc = file ? open_image(file, source, err) : GP_FAIL_MEMORY(err);
    if (rc < 0)
        return rc;
    if (source->array) {
        const dataset set = open_dataset(file, source->array);
        close_dataset(&set);
        if (set.type >= 0)
            return gp_arrays_add(arrays, source->array, SIZE_MAX, 0, err);
    }
    listing l = {arrays, source, GP_OK, err};
    if (gp_h5.H5Lvisit(file->id, GP_H5_DEFAULT, GP_H5_DEFAULT, visit_link, &l) < 0 && !l.status)
        return GP_FAIL(err, GP_EDATA, "the HDF5 file's groups are damaged");
    return l.status;
}

static int read_hdf5(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_arrays arrays = {.noun = "array", .read = read_array, .close = close_file};
    gp_source own = *source;
    own.array = source->array ? source->array + (*source->array == '/') : NULL;
    int rc = gp_hdf5_lock(err);
    if (rc < 0)
        return rc;
    rc = list_arrays(&own, &arrays, err);
    gp_hdf5_unlock();
    gp_omit(source->omissions, GP_OMITS_UNNAMED, "the rest of the HDF5 file");
    return gp_arrays_read(&arrays, rc, &own, tensor, err);
}

const gp_format gp_format_hdf5 = {.name = "hdf5",
                                  .extensions = "h5 hdf5",
                                  .sniff = sniff,
                                  .read = read_hdf5,
                                  .has_arrays = true,
                                  .leaves_samples = true};
