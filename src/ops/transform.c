/* Telling what kind a transform file is, and finding those that it names. */
#include "src/ops/transform.h"

#include "src/core/path.h"
#include "src/core/text.h"
#include "src/ops/elementary.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

gp_matrix gp_rotation(int axis, double half_turns) {
    const int from = (axis + 1) % GP_MAX_SPATIAL;
    const int to = (axis + 2) % GP_MAX_SPATIAL;
    gp_matrix rotation = gp_matrix_identity();
    gp_turn(half_turns, &rotation.at[from][from], &rotation.at[to][from]);
    rotation.at[to][to] = rotation.at[from][from];
    rotation.at[from][to] = -rotation.at[to][from];
    return rotation;
}

static int refuse_binary(const gp_operand *operand, gp_error *err) {
    if (GP_STARTS_WITH(operand->bytes, operand->size, "\x89HDF"))
        return GP_FAIL(err, GP_EDATA,
                       "HDF5 files are not supported; save a linear transform as .tfm or .mat");
    if (GP_STARTS_WITH(operand->bytes, operand->size, "MATLAB 5"))
        return GP_FAIL(err, GP_EDATA,
                       "a MATLAB 5 file, such as SPM's, is not an ITK or ANTs transform");
    return GP_FAIL(err, GP_EDATA, "not an ITK, ANTs or elastix transform file");
}

static int parse_text(gp_transform *transform, char *text, const gp_transform_file *file,
                      gp_error *err) {
    const char *first = text + strspn(text, GP_BLANKS "\r\n");
    if (*first == '(' || *first == '/')
        return gp_elastix_parse(transform, text, file, err);
    if (strstr(text, "Transform"))
        return gp_itk_parse_text(transform, text, err);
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

int gp_transform_load(gp_transform *transform, const char *path, gp_reader *reader, gp_error *err) {
    const int rc = load(transform, &(gp_transform_file){path, reader, NULL}, err);
    if (rc == GP_OK && gp_matrix_is_singular(&transform->matrix))
        return GP_FAIL(err, GP_EDATA, "the transform is singular: it flattens space");
    return rc;
}

/* elastix records the path that it wrote to, which a moved folder makes stale; so the last place to
 * look is beside the file, by the base name alone. The result is to free, and NULL if not found. */
static char *find(const char *name, const char *beside) {
    if (access(name, F_OK) == 0)
        return strdup(name);
    const char *base = name + strlen(name);
    while (base > name && base[-1] != '/' && base[-1] != '\\')
        base--;
    const char *const names[] = {name, base};
    for (int i = 0; i < GP_COUNT(names); i++) {
        char *path = gp_path_beside(beside, names[i]);
        if (!path || (access(path, F_OK) == 0 && (i == 0 || !gp_path_same(path, beside))))
            return path;
        free(path);
    }
    return NULL;
}

static int check_chain(const gp_transform_file *file, gp_error *err) {
    int length = 1;
    for (const gp_transform_file *earlier = file->parent; earlier; earlier = earlier->parent) {
        if (gp_path_same(file->path, earlier->path))
            return GP_FAIL(err, GP_EDATA, "the chain of transforms loops back to this file");
        if (++length > GP_MAX_CHAIN)
            return GP_FAIL(err, GP_EDATA, "the chain has more than %d files", GP_MAX_CHAIN);
    }
    return GP_OK;
}

int gp_transform_follow(gp_transform *transform, const char *name, const gp_transform_file *from,
                        gp_error *err) {
    char *path = find(name, from->path);
    if (!path)
        return GP_FAIL(err, GP_EDATA,
                       "it needs '%.300s', which is neither in the working folder nor beside it",
                       name);
    const gp_transform_file file = {path, from->reader, from};
    int rc = check_chain(&file, err);
    if (rc == GP_OK)
        rc = load(transform, &file, err);
    if (rc < 0 && strlen(err->message) < sizeof err->message / 4) /* or the cause would be lost */
        gp_error_prefix(err, "%.200s", path);
    free(path);
    return rc;
}
