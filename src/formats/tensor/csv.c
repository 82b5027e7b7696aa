/* Tables of numbers in text, as rows of float64. */
#include "src/formats/format.h"

#include "src/core/table.h"

/* Only the whole text tells the shape, so a header costs as much as the samples. */
static int read_csv(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_table table;
    const int rc =
        gp_table_parse((const char *)source->bytes, source->size, 0, &table, source->samples, err);
    if (rc < 0)
        return rc;
    if (table.has_words)
        gp_omit(source->omissions, GP_OMITS_METADATA, "its titles and names");
    if (!source->header_only)
        tensor->data = source->samples->data;
    const gp_desc desc = {
        .dtype = GP_F64, .meaning.scale = GP_F64, .rank = 2, .shape = {table.rows, table.columns}};
    return gp_tensor_describe(tensor, &desc, err);
}

const gp_format gp_format_csv = {.name = "csv", .extensions = "csv tsv txt", .read = read_csv};
