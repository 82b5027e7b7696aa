#include "src/registration/load.h"

#include "src/core/text.h"
#include "src/registration/elastix.h"
#include "src/registration/itk.h"

#include <stdlib.h>
#include <string.h>

static int refuse_binary(const gp_operand *operand, gp_error *err) {
    if (GP_STARTS_WITH(operand->bytes, operand->size, "\x89HDF"))
        return GP_FAIL(err, GP_EDATA,
                       "HDF5 files are not supported; save a linear transform as .tfm or .mat");
    if (GP_STARTS_WITH(operand->bytes, operand->size, "MATLAB 5"))
        return GP_FAIL(err, GP_EDATA,
                       "a MATLAB 5 file, such as SPM's, is not an ITK or ANTs transform");
    return GP_FAIL(err, GP_EDATA, "not an ITK, ANTs or elastix transform file");
}

/* Both ITK's files and TOML may open with comments. After those, ITK's have "Key:" and TOML has
 * "Key =". */
static bool is_toml(const char *text) {
    while (*(text += strspn(text, GP_BLANKS "\r\n")) == '#')
        text += strcspn(text, "\r\n");
    return text[strcspn(text, "=:\r\n")] == '=' || *text == '[';
}

static int parse_text(gp_transform *transform, char *text, const gp_transform_file *file,
                      gp_error *err) {
    const char *first = text + strspn(text, GP_BLANKS "\r\n");
    if (*first == '(' || *first == '/')
        return gp_elastix_parse(transform, text, false, file, err);
    if (strstr(text, "Transform"))
        return is_toml(text) ? gp_elastix_parse(transform, text, true, file, err)
                             : gp_itk_parse_text(transform, text, err);
    if (!*first)
        return GP_FAIL(err, GP_EDATA, "the file is empty");
    const bool numbers = strchr("0123456789+-.", *first);
    return GP_FAIL(err, GP_EDATA, "not an ITK, ANTs or elastix transform file%s",
                   numbers ? "; plain numbers on pixel indices go to --matrix, but FSL's and "
                             "NiftyReg's must be converted to ITK's form"
                           : "");
}

static int load(gp_transform *transform, const gp_transform_file *file, gp_error *err) {
    *transform = (gp_transform){0};
    gp_operand operand;
    int rc = file->reader->read(file->reader, file->path, &operand, err);
    if (rc < 0)
        return rc;
    if (operand.tensor)
        return GP_FAIL(err, GP_EDATA,
                       "it holds samples, not a transform; a displacement field is not linear, and "
                       "is not supported");
    if (gp_itk_is_mat(operand.bytes, operand.size))
        return gp_itk_parse_mat(transform, operand.bytes, operand.size, err);
    if (memchr(operand.bytes, 0, operand.size))
        return refuse_binary(&operand, err);
    char *text = gp_text_copy(operand.bytes, operand.size);
    rc = text ? parse_text(transform, text, file, err) : GP_FAIL_MEMORY(err);
    free(text);
    return rc;
}

int gp_transform_load(gp_transform *transform, const char *path, gp_operand_reader *reader,
                      gp_error *err) {
    const int rc = load(transform, &(gp_transform_file){path, reader, load, NULL}, err);
    if (rc == GP_OK && gp_matrix_is_singular(&transform->matrix))
        return GP_FAIL(err, GP_EDATA, "the transform is singular: it flattens space");
    return rc;
}
