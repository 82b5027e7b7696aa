#include "src/ops/search/centroids.h"

#include "kernels/math/sample.h"
#include "src/core/table.h"
#include "src/ops/common/plan.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const gp_metric_names[] = {"l2", "ip", NULL};

static int take_shape(gp_centroids *c, const gp_desc *desc, gp_error *err) {
    const int64_t samples = gp_desc_count(desc);
    if (desc->rank < 1 || desc->rank > 3 || (desc->rank == 3 && desc->meaning.image))
        return GP_FAIL(err, GP_EDATA,
                       "the shape must be ROWSxWIDTH, or SUBSPACESxROWSxWIDTH for a product "
                       "quantiser, not %s",
                       gp_desc_shape_text(desc).text);
    if (samples == 0)
        return GP_FAIL(err, GP_EDATA, "there are no centroids: the shape is %s",
                       gp_desc_shape_text(desc).text);
    c->is_product = desc->rank == 3;
    c->subspaces = c->is_product ? *desc->shape : 1;
    c->width = gp_desc_width(desc);
    c->count = samples / c->width / c->subspaces;
    if (c->count > GP_MOST_CENTROIDS)
        return GP_FAIL(err, GP_EDATA, "%" PRId64 " centroids are more than the limit of %d",
                       c->count, GP_MOST_CENTROIDS);
    if (c->subspaces > 1 && samples > INT32_MAX)
        return GP_FAIL(err, GP_EDATA, "a product quantiser may have up to 2^31 values");
    return GP_OK;
}

static int take(gp_centroids *c, const gp_operand *file, gp_error *err) {
    const gp_tensor *tensor = file->tensor;
    const gp_desc *desc = &tensor->desc;
    const int64_t count = gp_desc_count(desc);
    if (take_shape(c, desc, err) < 0)
        return GP_EDATA;
    const bool dense = gp_tensor_is_dense(tensor);
    if (dense && desc->dtype == GP_F32 && file->samples && file->samples->data == tensor->data) {
        c->narrow = file->samples->data;
        *file->samples = (gp_buffer){0};
        return GP_OK;
    }
    if (!(c->narrow = gp_plan_table(count, sizeof(float), err)))
        return GP_EMEMORY;
    for (int64_t i = 0; i < count; i++)
        c->narrow[i] =
            gp_sample_load(desc->dtype, tensor->data, dense ? i : gp_tensor_index(tensor, i));
    if (!gp_dtype_is_wide(desc->dtype))
        return GP_OK;
    if (!(c->wide = gp_plan_table(count, sizeof(double), err)))
        return GP_EMEMORY;
    for (int64_t i = 0; i < count; i++)
        c->wide[i] =
            gp_sample_load_wide(desc->dtype, tensor->data, dense ? i : gp_tensor_index(tensor, i));
    return GP_OK;
}

int gp_parse_rows(const gp_operand *text, gp_tensor *tensor, gp_buffer *values, gp_error *err) {
    gp_table table = {0};
    const int rc = gp_table_parse(text->bytes, text->size, GP_TABLE_FINITE, &table, values, err);
    *tensor = (gp_tensor){{GP_F64, 2, .shape = {table.rows, table.columns}}, .data = values->data};
    tensor->view = gp_view_dense(&tensor->desc);
    return rc;
}

int gp_centroids_load(gp_centroids *centroids, const char *argument, gp_operand_reader *reader,
                      gp_error *err) {
    gp_operand file;
    gp_tensor parsed;
    gp_buffer values = {0};
    int rc = reader->read(reader, argument, GP_OPERAND_WHOLE, &file, err);
    if (rc == GP_OK && !file.tensor) {
        rc = gp_parse_rows(&file, &parsed, &values, err);
        file = (gp_operand){.tensor = &parsed};
    }
    if (rc == GP_OK)
        rc = take(centroids, &file, err);
    gp_buffer_free(&values);
    return rc;
}

gp_quantiser gp_centroids_quantiser(const gp_centroids *centroids, gp_metric metric, bool wide) {
    return (gp_quantiser){
        centroids->subspaces,          centroids->count, centroids->width, centroids->narrow,
        wide ? centroids->wide : NULL, .metric = metric};
}

void gp_centroids_free(gp_centroids *centroids) {
    free(centroids->narrow);
    free(centroids->wide);
    *centroids = (gp_centroids){0};
}
