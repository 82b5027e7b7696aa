/* Telling what kind a transform file is, and finding those that it names. */
#include "src/registration/transform.h"

#include "src/core/path.h"
#include "src/core/portable_math.h"
#include "src/core/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

gp_matrix gp_rotation(int axis, double half_turns) {
    const int from = (axis + 1) % GP_MAX_SPATIAL;
    const int to = (axis + 2) % GP_MAX_SPATIAL;
    gp_matrix rotation = gp_matrix_identity();
    gp_sincos_pi(half_turns, &rotation.at[from][from], &rotation.at[to][from]);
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
    const int rc = load(transform, &(gp_transform_file){path, reader, NULL}, err);
    if (rc == GP_OK && gp_matrix_is_singular(&transform->matrix))
        return GP_FAIL(err, GP_EDATA, "the transform is singular: it flattens space");
    return rc;
}

/* elastix records a path as it was given, so that counts from a working folder which is now
 * unknown, and a moved or copied folder makes it stale. These are the places that such a name may
 * mean. */
typedef enum place {
    BESIDE,   /* from the folder of the file that names it */
    SIBLING,  /* in that folder, by the base name alone */
    AS_GIVEN, /* absolute, or from the working folder */
    ABOVE,    /* from the nearest folder that has it, going up from where that file really is */
    PLACES
} place;

static bool is_in_chain(const char *path, const gp_transform_file *file) {
    while (file && !gp_path_same(path, file->path))
        file = file->parent;
    return file;
}

/* Takes over `path`, and gives it back if it exists and does not lead back into `chain`. */
static char *if_usable(char *path, const gp_transform_file *chain) {
    if (path && access(path, F_OK) == 0 && !is_in_chain(path, chain))
        return path;
    free(path);
    return NULL;
}

static char *find_above(const char *name, const gp_transform_file *from) {
    char *folder = realpath(from->path, NULL);
    char *path = NULL;
    for (char *slash; folder && !path && (slash = strrchr(folder, '/'));) {
        slash[1] = '\0';
        path = if_usable(gp_path_join(folder, name), from);
        *slash = '\0';
    }
    free(folder);
    return path;
}

/* Leaves NULL for each place that has no such file or is ruled out. The rest are to free. */
static void find(const char *name, const gp_transform_file *from, char **paths) {
    const char *base = name + strlen(name);
    while (base > name && base[-1] != '/' && base[-1] != '\\')
        base--;
    if (*name != '/') {
        paths[BESIDE] = if_usable(gp_path_beside(from->path, name), from);
        paths[ABOVE] = find_above(name, from);
    }
    if (paths[BESIDE])
        return;
    paths[SIBLING] = if_usable(gp_path_beside(from->path, base), from);
    /* The name may spell the file's own folder, as "out/first.txt" does in "b/out/last.txt". */
    if (!paths[SIBLING] || !paths[ABOVE] || !gp_path_same(paths[SIBLING], paths[ABOVE]))
        paths[AS_GIVEN] = if_usable(strdup(name), paths[SIBLING] ? from : NULL);
}

/* Fails unless the two have the same bytes, so that it does not matter which was meant. */
static int check_same(const char *name, const char *a, const char *b, gp_operand_reader *reader,
                      gp_error *err) {
    if (gp_path_same(a, b))
        return GP_OK;
    gp_operand first;
    gp_operand second;
    int rc = reader->read(reader, a, &first, err);
    if (rc < 0)
        return gp_error_context(err, rc, "the file", a);
    char *copy = malloc(first.size + 1); /* The next read takes the bytes away. */
    if (!copy)
        return GP_FAIL_MEMORY(err);
    if (first.size)
        memcpy(copy, first.bytes, first.size);
    rc = gp_error_context(err, reader->read(reader, b, &second, err), "the file", b);
    if (rc == GP_OK &&
        (first.size != second.size || (first.size && memcmp(copy, second.bytes, first.size) != 0)))
        rc = GP_FAIL(err, GP_EDATA,
                     "'%.150s' could mean '%.200s' or '%.200s', which differ; write the path from "
                     "the folder of the file that names it",
                     name, a, b);
    free(copy);
    return rc;
}

static int check_chain(const gp_transform_file *file, gp_error *err) {
    if (is_in_chain(file->path, file->parent))
        return GP_FAIL(err, GP_EDATA, "the chain of transforms loops back to this file");
    int length = 0;
    for (; file; file = file->parent)
        length++;
    return length > GP_MAX_CHAIN
               ? GP_FAIL(err, GP_EDATA, "the chain has more than %d files", GP_MAX_CHAIN)
               : GP_OK;
}

static int load_named(gp_transform *transform, const gp_transform_file *file, gp_error *err) {
    int rc = check_chain(file, err);
    if (rc == GP_OK)
        rc = load(transform, file, err);
    if (rc < 0 && strlen(err->message) < sizeof err->message / 4) /* or the cause would be lost */
        gp_error_prefix(err, "%.200s", file->path);
    return rc;
}

int gp_transform_follow(gp_transform *transform, const char *name, const gp_transform_file *from,
                        gp_error *err) {
    if (!*name)
        return GP_FAIL(err, GP_EDATA, "the name of its initial transform or ITK file is empty");
    char *paths[PLACES] = {0};
    find(name, from, paths);
    /* A file in a folder above may be unrelated, so it casts doubt but is never chosen. */
    int chosen = 0;
    while (chosen < ABOVE && !paths[chosen])
        chosen++;
    int rc = GP_OK;
    if (chosen == ABOVE)
        rc = GP_FAIL(err, GP_EDATA,
                     "it needs '%.300s', which is neither beside it nor in the working folder",
                     name);
    for (int i = chosen + 1; i < PLACES && rc == GP_OK; i++)
        rc = paths[i] ? check_same(name, paths[chosen], paths[i], from->reader, err) : GP_OK;
    if (rc == GP_OK)
        rc = load_named(transform, &(gp_transform_file){paths[chosen], from->reader, from}, err);
    for (int i = 0; i < PLACES; i++)
        free(paths[i]);
    return rc;
}
