#include "src/registration/load.h"

#include "src/core/hdf5.h"
#include "src/core/text.h"
#include "src/registration/elastix.h"
#include "src/registration/fsl.h"
#include "src/registration/itk_hdf5.h"

#include <stdlib.h>
#include <string.h>

#define NOT_A_TRANSFORM "not a transform file of ITK, ANTs, elastix or FSL"

static int refuse_binary(const gp_operand *operand, gp_error *err) {
    if (GP_STARTS_WITH(operand->bytes, operand->size, "MATLAB 5"))
        return GP_FAIL(err, GP_EDATA,
                       "a MATLAB 5 file, such as SPM's, is not an ITK or ANTs transform");
    if (GP_STARTS_WITH(operand->bytes, operand->size, "PIEH"))
        return GP_FAIL(err, GP_EDATA, "a .flo file goes to --flow");
    return GP_FAIL(err, GP_EDATA, NOT_A_TRANSFORM);
}

/* Both ITK's files and TOML may open with comments. After those, ITK's have "Key:" and TOML has
 * "Key =". */
static bool is_toml(const char *text) {
    while (*(text += strspn(text, GP_BLANKS "\r\n")) == '#')
        text += strcspn(text, "\r\n");
    return text[strcspn(text, "=:\r\n")] == '=' || *text == '[';
}

static int parse_text(gp_itk_entries *itk, char *text, const gp_transform_file *file,
                      gp_error *err) {
    gp_registration *registration = itk->registration;
    const char *first = text + strspn(text, GP_BLANKS "\r\n");
    if (*first == '(' || *first == '/')
        return gp_elastix_parse(registration, text, false, file, err);
    if (strstr(text, "Transform"))
        return is_toml(text) ? gp_elastix_parse(registration, text, true, file, err)
                             : gp_itk_finish(itk, gp_itk_parse_text(itk, text, err), err);
    if (!*first)
        return GP_FAIL(err, GP_EDATA, "the file is empty");
    const bool numbers = strchr("0123456789+-.", *first);
    if (numbers && !file->parent && gp_fsl_is_named(file->path))
        return gp_fsl_parse(registration, text, err);
    return GP_FAIL(err, GP_EDATA, NOT_A_TRANSFORM "%s",
                   numbers ? "; plain numbers on pixel indices go to --matrix, FSL's need a name "
                             "that ends with .mat, and NiftyReg's must be converted to ITK's form"
                           : "");
}

static int load(void *result, const gp_transform_file *file, gp_error *err) {
    gp_itk_entries itk = {.registration = result, .store = file->store};
    gp_operand operand;
    int rc = file->reader->read(file->reader, file->path, GP_OPERAND_TRANSFORM, &operand, err);
    if (rc < 0)
        return rc;
    if (operand.tensor)
        return gp_field_of_volume(file->store, &operand, 1, true, result, err);
    if (GP_STARTS_WITH(operand.bytes, operand.size, GP_HDF5_MAGIC))
        return gp_itk_finish(&itk, gp_itk_read_hdf5(&itk, file->path, err), err);
    if (gp_itk_is_mat(operand.bytes, operand.size))
        return gp_itk_finish(&itk, gp_itk_parse_mat(&itk, operand.bytes, operand.size, err), err);
    if (memchr(operand.bytes, 0, operand.size))
        return refuse_binary(&operand, err);
    char *text = gp_text_copy(operand.bytes, operand.size);
    rc = text ? parse_text(&itk, text, file, err) : GP_FAIL_MEMORY(err);
    free(text);
    return rc;
}

int gp_registration_load(gp_registration *registration, gp_grid_store **store, const char *path,
                         gp_operand_reader *reader, gp_error *err) {
    const int rc = load(registration, &(gp_transform_file){path, reader, store, load, NULL}, err);
    for (int64_t i = 0; rc == GP_OK && i < registration->count; i++) {
        if (gp_matrix_is_singular(&registration->members[i].matrix))
            return GP_FAIL(err, GP_EDATA, "the transform is singular: it flattens space");
    }
    return rc;
}
