#include "src/compare/skipping.h"

#include "src/io/reader.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* For an item that a run skips. */
static bool may_hold_results(const gp_item *item) {
    const char *name = gp_path_name(item->input);
    if (strncmp(name, "._", 2) == 0 || gp_path_type(item->input) == S_IFDIR)
        return false;
    const bool hidden = *item->relative == '.' || strstr(item->relative, "/.");
    return gp_format_by_name(name) || (!hidden && access(item->input, R_OK) != 0);
}

/* A header may spell the path of its data file in any way. The name tells hard links apart. */
typedef struct identity {
    dev_t device;
    ino_t inode;
    char *path;
} identity;

static bool identify(char *path, identity *id) {
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *id = (identity){status.st_dev, status.st_ino, path};
    return true;
}

static int order_identities(const void *left, const void *right) {
    const identity *a = left;
    const identity *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    if (a->inode != b->inode)
        return a->inode < b->inode ? -1 : 1;
    return strcmp(gp_path_name(a->path), gp_path_name(b->path));
}

/* Their samples are compared through the headers that name them. One that is named as an image or
 * a tensor is also compared by itself. */
static int skip_data_files(gp_listing *listing, gp_error *err) {
    identity *named = calloc(listing->count + 1, sizeof *named);
    if (!named)
        return GP_FAIL_MEMORY(err);
    size_t count = 0;
    for (size_t i = 0; i < listing->count; i++) {
        char *path = gp_item_companion(&listing->items[i]);
        if (path && identify(path, &named[count]))
            count++;
        else
            free(path);
    }
    qsort(named, count, sizeof *named, order_identities);
    for (size_t i = 0; count && i < listing->count; i++) {
        gp_item *item = &listing->items[i];
        const gp_format *format = gp_format_by_name(item->input);
        identity id;
        if ((!format || format == &gp_format_raw) && identify(item->input, &id) &&
            bsearch(&id, named, count, sizeof *named, order_identities))
            item->skip_reason = "the data file of a header";
    }
    for (size_t i = 0; i < count; i++)
        free(named[i].path);
    free(named);
    return GP_OK;
}

int gp_choose_skipped(gp_listing *listing, gp_error *err) {
    for (size_t i = 0; i < listing->count; i++) {
        gp_item *item = &listing->items[i];
        if (item->skip_reason && may_hold_results(item))
            item->skip_reason = NULL;
    }
    return skip_data_files(listing, err);
}
