#include "src/compare/pairs.h"

#include "src/batch/inputs/discover.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* What a run skips stays skipped, except a file that is named as an image, a tensor or raw data, or
 * that cannot be opened: that could hide a wrong result. */
static bool may_hold_results(const gp_item *item) {
    const char *name = gp_path_name(item->input);
    if (strncmp(name, "._", 2) == 0 || gp_path_type(item->input) == S_IFDIR)
        return false;
    const bool hidden = *item->relative == '.' || strstr(item->relative, "/.");
    return gp_format_by_name(name) ||
           (!hidden && !item->part.container && access(item->input, R_OK) != 0);
}

/* A header may spell the path of its data file in any way. The name tells hard links apart. */
static bool identify(char *path, gp_file_id *id) {
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *id = (gp_file_id){status.st_dev, status.st_ino, gp_path_name(path), .memory = path};
    return true;
}

/* Their samples are compared through the headers that name them. One that is named as an image or
 * a tensor is also compared by itself. */
static int skip_data_files(gp_listing *listing, gp_error *err) {
    gp_file_id *named = calloc(listing->count + 1, sizeof *named);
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
    qsort(named, count, sizeof *named, gp_file_id_order);
    for (size_t i = 0; count && i < listing->count; i++) {
        gp_item *item = &listing->items[i];
        const gp_format *format = gp_format_by_name(item->input);
        gp_file_id id;
        if ((!format || format == &gp_format_raw) && identify(item->input, &id) &&
            bsearch(&id, named, count, sizeof *named, gp_file_id_order))
            item->skip_reason = "the data file of a header";
    }
    for (size_t i = 0; i < count; i++)
        free(named[i].memory);
    free(named);
    return GP_OK;
}

static int list_side(gp_listing *listing, const gp_comparison *comparison, const char *argument,
                     gp_error *err) {
    gp_job job = comparison->reading;
    job.inputs = &argument;
    job.input_count = 1;
    job.recursive = true;
    job.output = comparison->diff ? comparison->diff : "";
    const int rc = gp_discover_inputs(listing, &job, err);
    if (rc < 0 || !listing->several)
        return rc;
    if (listing->count) /* An archive keeps its own order. */
        qsort(listing->items, listing->count, sizeof *listing->items, gp_item_order);
    for (size_t i = 0; i < listing->count; i++) {
        if (listing->items[i].skip_reason && may_hold_results(&listing->items[i]))
            listing->items[i].skip_reason = NULL;
    }
    return skip_data_files(listing, err);
}

/* `found` says that the item comes from a folder. */
static void add_side(gp_pair *pair, int side, const gp_item *item, bool found) {
    if (!pair->name || !item->skip_reason)
        pair->skip_reason = item->skip_reason;
    pair->name = pair->name ? pair->name : item->relative;
    pair->paths[side] = item->input;
    pair->raw[side] = item->raw;
    pair->parts[side] = item->part;
    pair->special[side] = found && item->special;
}

/* Each listing is sorted. */
static void match_names(gp_pairs *pairs) {
    const gp_listing *a = &pairs->listings[GP_A];
    const gp_listing *b = &pairs->listings[GP_B];
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        const int order = i == a->count     ? 1
                          : j == b->count   ? -1
                          : !pairs->folders ? 0
                                            : strcmp(a->items[i].relative, b->items[j].relative);
        gp_pair *pair = &pairs->items[pairs->count++];
        if (order <= 0)
            add_side(pair, GP_A, &a->items[i++], pairs->folders);
        if (order >= 0)
            add_side(pair, GP_B, &b->items[j++], pairs->folders);
    }
}

/* A file that lacks a partner. */
typedef struct unpaired {
    gp_pair *pair;
    size_t stem; /* the length of its name without a known extension */
} unpaired;

static int order_stems(const void *left, const void *right) {
    const unpaired *a = left;
    const unpaired *b = right;
    return a->stem != b->stem ? (a->stem > b->stem) - (a->stem < b->stem)
                              : memcmp(a->pair->name, b->pair->name, a->stem);
}

/* If one is A's and the other B's, moves B's file into A's pair. */
static void join(gp_pair *one, gp_pair *other) {
    gp_pair *a = one->paths[GP_A] ? one : other;
    gp_pair *b = a == one ? other : one;
    if (!a->paths[GP_A] || !b->paths[GP_B])
        return;
    a->paths[GP_B] = b->paths[GP_B];
    a->raw[GP_B] = b->raw[GP_B];
    a->parts[GP_B] = b->parts[GP_B];
    a->special[GP_B] = b->special[GP_B];
    b->paths[GP_B] = NULL;
}

/* Joins the files that lack a partner, where just two have one stem. */
static int match_stems(gp_pairs *pairs, gp_error *err) {
    unpaired *files = calloc(pairs->count + 1, sizeof *files);
    if (!files)
        return GP_FAIL_MEMORY(err);
    size_t count = 0;
    for (gp_pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        const char *name = pair->name;
        if (!pair->skip_reason && !pair->paths[GP_A] != !pair->paths[GP_B] &&
            gp_format_by_name(name))
            files[count++] = (unpaired){pair, (size_t)(gp_path_extension(name) - name)};
    }
    qsort(files, count, sizeof *files, order_stems);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && order_stems(&files[first], &files[end]) == 0)
            end++;
        if (end - first == 2)
            join(files[first].pair, files[first + 1].pair);
    }
    free(files);
    size_t kept = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        if (pairs->items[i].paths[GP_A] || pairs->items[i].paths[GP_B])
            pairs->items[kept++] = pairs->items[i];
    }
    pairs->count = kept;
    return GP_OK;
}

static int refuse_file_and_folder(const gp_pairs *pairs, gp_error *err) {
    const char *file = pairs->listings[pairs->listings[GP_A].several ? GP_B : GP_A].items->input;
    struct stat status;
    if (strcmp(file, "-") != 0 && stat(file, &status) != 0)
        return GP_FAIL(err, GP_ESYSTEM, "%s: %s", file, strerror(errno));
    return GP_FAIL(err, GP_EUSAGE, "compare takes two files or two folders, but only %s is a file",
                   file);
}

static bool is_absent(const char *argument) {
    const char *array;
    char *path = gp_split_argument(argument, &(gp_desc){0}, &array);
    const bool absent = path && strcmp(path, argument) == 0 && strcmp(path, "-") != 0 &&
                        access(path, F_OK) != 0 && errno == ENOENT;
    free(path);
    return absent;
}

int gp_pairs_make(gp_pairs *pairs, const gp_comparison *comparison,
                  const char *const arguments[GP_SIDES], gp_error *err) {
    gp_listing *listings = pairs->listings;
    int rc = list_side(&listings[GP_A], comparison, arguments[GP_A], err);
    pairs->folders = listings[GP_B].several = listings[GP_A].several;
    const bool is_new = comparison->update && is_absent(arguments[GP_B]);
    if (rc < 0 ||
        (!is_new && (rc = list_side(&listings[GP_B], comparison, arguments[GP_B], err)) < 0))
        return rc;
    if (pairs->folders != listings[GP_B].several)
        return refuse_file_and_folder(pairs, err);
    if (comparison->ignore_extension && !pairs->folders)
        return GP_FAIL(err, GP_EUSAGE,
                       "--ignore-extension pairs the files of two folders; two files are compared "
                       "whatever their extensions");
    pairs->items = calloc(listings[GP_A].count + listings[GP_B].count + 1, sizeof *pairs->items);
    if (!pairs->items)
        return GP_FAIL_MEMORY(err);
    match_names(pairs);
    return comparison->ignore_extension ? match_stems(pairs, err) : GP_OK;
}

void gp_pairs_free(gp_pairs *pairs) {
    free(pairs->items);
    for (int side = 0; side < GP_SIDES; side++)
        gp_listing_free(&pairs->listings[side]);
}
