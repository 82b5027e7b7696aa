#include "src/compare/skipping.h"

#include "src/io/reader.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

/* These are text, but hold numbers. */
static const char *const table_extensions[] = {"csv", "tsv", NULL};

/* These hold no results, whatever their encoding. */
static const char *const document_extensions[] = {"txt",  "md",  "log", "pdf", "doc",
                                                  "docx", "odt", "pyc", NULL};
static const char *const desktop_names[] = {"Thumbs.db", "desktop.ini", NULL};

static bool is_among(const char *word, const char *const *words) {
    while (word && *words && strcasecmp(word, *words) != 0)
        words++;
    return word && *words;
}

/* Whether it starts as UTF-8 text. A file that cannot be read is not known to. */
static bool is_text(const char *path) {
    enum { LONGEST_CHARACTER = 4 };
    char head[GP_SNIFF_BYTES + LONGEST_CHARACTER] = "";
    gp_file file = {0};
    gp_error ignored;
    int64_t size = gp_file_open(&file, path, &ignored);
    if (size == GP_OK)
        size = gp_file_read(&file, 0, head, sizeof head - 1, &ignored);
    gp_file_close(&file);
    for (int i = 0, length; i < gp_min(size, GP_SNIFF_BYTES); i += length) {
        length = gp_utf8_length(head + i);
        if (!length || !head[i] || ((uint8_t)head[i] < ' ' && !strchr("\t\n\f\r\033", head[i])))
            return false;
    }
    return size >= 0;
}

/* For an item that a run skips. */
static bool may_hold_results(const gp_item *item) {
    const char *name = gp_path_name(item->input);
    if (strncmp(name, "._", 2) == 0 || gp_path_type(item->input) == S_IFDIR)
        return false;
    if (gp_format_by_name(name))
        return true;
    const bool hidden = *item->relative == '.' || strstr(item->relative, "/.");
    const char *extension = gp_path_extension(name);
    if (item->special || hidden || is_among(name, desktop_names) ||
        is_among(extension, document_extensions))
        return false;
    return is_among(extension, table_extensions) || !is_text(item->input);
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
        char *path = gp_reader_companion(&listing->items[i]);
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
