#include "src/registration/chain.h"

#include "src/core/path.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

/* A volume's header may name its data file, so its samples stand for it. */
static int read_content(const char *path, gp_operand_reader *reader, gp_operand *content,
                        gp_error *err) {
    const int rc = reader->read(reader, path, GP_OPERAND_WHOLE, content, err);
    if (rc == GP_OK && content->tensor) {
        content->bytes = content->tensor->data;
        content->size = (size_t)gp_desc_bytes(&content->tensor->desc);
    }
    return gp_error_context(err, rc, "the file", path);
}

/* Fails unless the two have the same bytes, so that it does not matter which was meant. */
static int check_same(const char *name, const char *a, const char *b, gp_operand_reader *reader,
                      gp_error *err) {
    if (gp_path_same(a, b))
        return GP_OK;
    gp_operand first;
    gp_operand second;
    int rc = read_content(a, reader, &first, err);
    if (rc < 0)
        return rc;
    const gp_desc desc = first.tensor ? first.tensor->desc : (gp_desc){0};
    char *copy = malloc(first.size + 1); /* The next read takes the bytes away. */
    if (!copy)
        return GP_FAIL_MEMORY(err);
    if (first.size)
        memcpy(copy, first.bytes, first.size);
    rc = read_content(b, reader, &second, err);
    if (rc == GP_OK && (first.size != second.size ||
                        (second.tensor && !gp_desc_equal(&desc, &second.tensor->desc)) ||
                        (first.size && memcmp(copy, second.bytes, first.size) != 0)))
        rc = GP_FAIL(err, GP_EDATA,
                     "'%.150s' could mean '%.200s' or '%.200s', which differ; write the path from "
                     "the folder of the file that names it",
                     name, a, b);
    free(copy);
    return rc;
}

static int load_named(gp_file_loader *load, void *result, const gp_transform_file *file,
                      gp_error *err) {
    int length = 0;
    for (const gp_transform_file *each = file; each; each = each->parent)
        length++;
    int rc;
    if (is_in_chain(file->path, file->parent))
        rc = GP_FAIL(err, GP_EDATA, "the chain of transforms loops back to this file");
    else if (length > GP_MAX_CHAIN)
        rc = GP_FAIL(err, GP_EDATA, "the chain has more than %d files", GP_MAX_CHAIN);
    else
        rc = load(result, file, err);
    if (rc < 0 && strlen(err->message) < sizeof err->message / 4) /* or the cause would be lost */
        gp_error_prefix(err, "%.200s", file->path);
    return rc;
}

int gp_transform_follow(gp_file_loader *load, void *result, const char *name,
                        const gp_transform_file *from, gp_error *err) {
    if (!*name)
        return GP_FAIL(err, GP_EDATA,
                       "the name of its initial transform, or of another file, is empty");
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
        rc = load_named(load, result,
                        &(gp_transform_file){paths[chosen], from->reader, from->store,
                                             from->load_transform, from},
                        err);
    for (int i = 0; i < PLACES; i++)
        free(paths[i]);
    return rc;
}
