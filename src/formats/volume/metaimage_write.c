#include "src/formats/volume/metaimage_write.h"

#include "src/core/matrix.h"
#include "src/formats/packer.h"
#include "src/formats/raw.h"
#include "src/formats/volume/metaimage_header.h"

#include <inttypes.h>
#include <stdlib.h>

/* The fewest digits, from 15, that read back the same. */
static void print_numbers(FILE *file, const char *name, const double *values, int count) {
    fprintf(file, "%s =", name);
    for (int i = 0; i < count; i++) {
        char text[32];
        int digits = 15;
        do
            snprintf(text, sizeof text, "%.*g", digits++, values[i] + 0.0);
        while (digits <= 17 && strtod(text, NULL) != values[i]);
        fprintf(file, " %s", text);
    }
    fputc('\n', file);
}

static void print_geometry(FILE *file, const gp_desc *desc, int dims) {
    const gp_geometry geometry =
        gp_geometry_flat(&desc->geometry, (int)gp_min(dims, GP_MAX_SPATIAL));
    double size[GP_META_DIMS];
    double spacing[GP_META_DIMS];
    double origin[GP_META_DIMS];
    double columns[GP_META_DIMS * GP_META_DIMS];
    for (int axis = 0; axis < dims; axis++) {
        const bool time = axis == GP_MAX_SPATIAL;
        size[axis] = (double)gp_desc_length(desc, "whdn"[axis]);
        spacing[axis] = !time                   ? geometry.spacing[axis]
                        : geometry.interval > 0 ? geometry.interval
                                                : 1;
        origin[axis] = time ? geometry.start : geometry.origin[axis];
        for (int row = 0; row < dims; row++)
            columns[axis * dims + row] =
                time || row == GP_MAX_SPATIAL ? row == axis : geometry.direction[row][axis];
    }
    print_numbers(file, "TransformMatrix", columns, dims * dims);
    print_numbers(file, "Offset", origin, dims);
    print_numbers(file, "ElementSpacing", spacing, dims);
    print_numbers(file, "DimSize", size, dims);
}

/* By way of memory, since the header gives the size. `*packed` is the caller's to free. */
static int pack(const gp_tensor *tensor, const gp_write_options *options, char **packed,
                size_t *size, gp_error *err) {
    FILE *memory = open_memstream(packed, size);
    if (!memory)
        return GP_FAIL_MEMORY(err);
    const gp_packing packing = gp_packing_of_samples(&tensor->desc, options->compression, memory);
    const int rc = gp_pack(&packing, tensor->data, options, err);
    return fclose(memory) != 0 || !*packed || rc == GP_ESYSTEM ? GP_FAIL_MEMORY(err) : rc;
}

/* `size` is that of the packed samples, if there is a `level`. */
static void write_header(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                         int level, size_t size) {
    const gp_desc *desc = &tensor->desc;
    const int dims = (int)strlen(gp_volume_axes(desc));
    fprintf(file,
            "ObjectType = Image\nNDims = %d\nBinaryData = True\nBinaryDataByteOrderMSB = False\n",
            dims);
    fprintf(file,
            level ? "CompressedData = True\nCompressedDataSize = %zu\n"
                  : "CompressedData = False\n",
            size);
    print_geometry(file, desc, dims);
    gp_span keys = gp_blob_span(tensor, GP_BLOB_METAIMAGE);
    for (gp_keyed_text key; gp_texts_next(&keys, &key);)
        fprintf(file, "%s = %s\n", key.keyword, key.text);
    if (gp_desc_length(desc, 'c') > 1)
        fprintf(file, "ElementNumberOfChannels = %" PRId64 "\n", gp_desc_length(desc, 'c'));
    fprintf(file, "ElementType = %s\n" GP_LAST_KEY " = %s\n", gp_meta_type_name(desc->dtype),
            options->companion ? options->companion_name : "LOCAL");
}

int gp_meta_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err) {
    const int level = gp_compression(options, 0);
    size_t size = (size_t)gp_desc_bytes(&tensor->desc);
    char *packed = NULL;
    const int rc = level ? pack(tensor, options, &packed, &size, err) : GP_OK;
    if (rc == GP_OK) {
        write_header(file, tensor, options, level, size);
        fwrite(level ? packed : tensor->data, 1, size,
               options->companion ? options->companion : file);
    }
    free(packed);
    return rc;
}

int gp_meta_write_rows(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                       gp_rows **rows, gp_error *err) {
    write_header(file, tensor, options, 0, 0);
    return gp_raw_write_rows(options->companion ? options->companion : file, rows, err);
}
