#include "src/formats/arrays.h"

#include "src/core/suggest.h"

#include <stdio.h>
#include <stdlib.h>

int gp_arrays_add(gp_arrays *arrays, const char *name, size_t length, int64_t index,
                  gp_error *err) {
    if (arrays->count == arrays->capacity) {
        const size_t capacity = arrays->capacity * 2 + 16;
        gp_array *all = realloc(arrays->all, capacity * sizeof *all);
        if (!all)
            return GP_FAIL_MEMORY(err);
        arrays->all = all;
        arrays->capacity = capacity;
    }
    char *own = strndup(name, length);
    if (!own)
        return GP_FAIL_MEMORY(err);
    arrays->all[arrays->count++] = (gp_array){own, index};
    return GP_OK;
}

static void release(gp_members *members) {
    gp_arrays *arrays = (gp_arrays *)members;
    for (size_t i = 0; i < arrays->count; i++)
        free(arrays->all[i].name);
    free(arrays->all);
    if (arrays->file)
        arrays->close(arrays->file);
}

/* The main one comes first, and the others by name, so that two files are compared in one order. */
static int order(const void *left, const void *right, void *context) {
    const gp_arrays *arrays = context;
    const gp_array *a = left;
    const gp_array *b = right;
    if (arrays->has_main && (a->index == arrays->main) != (b->index == arrays->main))
        return a->index == arrays->main ? -1 : 1;
    const int by_name = strverscmp(a->name, b->name);
    return by_name ? by_name : (a->index > b->index) - (a->index < b->index);
}

static int next(gp_members *members, const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_arrays *arrays = (gp_arrays *)members;
    if (arrays->next == arrays->count)
        return GP_NO_MORE_MEMBERS;
    const gp_array *array = &arrays->all[arrays->next++];
    int rc = arrays->read(arrays->file, array, source, tensor, err);
    if (rc == GP_OK)
        rc = gp_blob_append(source->blobs, GP_BLOB_ARRAY, array->name, strlen(array->name) + 1,
                            tensor, err);
    if (rc < 0 && (arrays->count > 1 || source->array))
        gp_error_prefix(err, "%s '%s'", arrays->noun, array->name);
    return rc;
}

typedef struct name_list {
    char text[512];
} name_list;

static name_list list_names(const gp_arrays *arrays) {
    enum { LONGEST = 100, ROOM = sizeof(name_list) - LONGEST - 64 };
    name_list list = {""};
    size_t used = 0;
    size_t i = 0;
    for (; i < arrays->count && used < ROOM; i++)
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%.*s", i ? ", " : "",
                                 LONGEST, arrays->all[i].name);
    if (i < arrays->count)
        snprintf(list.text + used, sizeof list.text - used, " and %zu more, which info lists",
                 arrays->count - i);
    return list;
}

static int find(gp_arrays *arrays, const char *name, gp_error *err) {
    gp_suggestion suggestion = {.word = name};
    size_t matches = 0;
    for (size_t i = 0; i < arrays->count; i++) {
        if (strcmp(arrays->all[i].name, name) == 0 && !matches++)
            arrays->next = i;
    }
    if (matches)
        return matches == 1 ? GP_OK
                            : GP_FAIL(err, GP_EDATA, "%zu of its %ss are called '%s'", matches,
                                      arrays->noun, name);
    for (size_t i = 0; i < arrays->count; i++)
        gp_suggestion_try(&suggestion, arrays->all[i].name);
    if (suggestion.best)
        return GP_FAIL(err, GP_EDATA, "it has no %s '%s'; did you mean '%s'?", arrays->noun, name,
                       suggestion.best);
    return GP_FAIL(err, GP_EDATA, "it has no %s '%s', only %s", arrays->noun, name,
                   list_names(arrays).text);
}

static int choose(gp_arrays *arrays, const gp_source *source, gp_error *err) {
    if (!arrays->count)
        return GP_FAIL(err, GP_EDATA, "it holds no %s", arrays->noun);
    qsort_r(arrays->all, arrays->count, sizeof *arrays->all, order, arrays);
    if (source->array)
        return find(arrays, source->array, err);
    if (arrays->count == 1 || arrays->has_main || source->picture.all_arrays)
        return GP_OK;
    return GP_FAIL(err, GP_EDATA, "it holds %zu %ss, so name one as FILE:NAME; they are %s",
                   arrays->count, arrays->noun, list_names(arrays).text);
}

int gp_arrays_read(gp_arrays *arrays, int status, const gp_source *source, gp_tensor *tensor,
                   gp_error *err) {
    const bool offers = arrays->count > 1 && !source->array && source->picture.all_arrays;
    gp_source first = *source;
    if (offers) { /* The others need the file's bytes to stay loaded. */
        first.left = NULL;
        first.rows = NULL;
    }
    arrays->base = (gp_members){next, release};
    int rc = status;
    if (rc == GP_OK && (rc = choose(arrays, source, err)) == GP_OK)
        rc = next(&arrays->base, &first, tensor, err);
    if (arrays->count > 1)
        gp_omit(source->omissions, source->array ? GP_OMITS_UNNAMED : GP_OMITS_MEMBERS,
                "%zu other %s%s", arrays->count - 1, arrays->noun, arrays->count > 2 ? "s" : "");
    if (arrays->count > 1 && !source->array && !offers)
        tensor->warning =
            "only its main image is used; FILE:NAME gives another, and info lists them";
    if (status == GP_OK && offers) {
        const int offered = gp_members_offer(source, &arrays->base, sizeof *arrays, err);
        return rc < 0 ? rc : offered;
    }
    release(&arrays->base);
    return rc;
}

const char *gp_array_name(const gp_tensor *tensor, const char *otherwise) {
    const char *name = tensor->metadata[GP_BLOB_ARRAY].data;
    return name && *name ? name : otherwise;
}
