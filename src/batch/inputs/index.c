#include "src/batch/inputs/index.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct text {
    const char *start;
    size_t length;
} text;

/* The first folder below the input; or, for a file that was named by itself, the one that holds it.
 */
static text class_of(const gp_item *item) {
    if (item->below_input)
        return (text){item->relative,
                      strchr(item->relative, '/') ? strcspn(item->relative, "/") : 0};
    const char *end = gp_path_name(item->input);
    while (end > item->input && end[-1] == '/')
        end--;
    const char *slash = memrchr(item->input, '/', (size_t)(end - item->input));
    const text name = {slash ? slash + 1 : item->input,
                       (size_t)(end - (slash ? slash + 1 : item->input))};
    return strspn(name.start, ".") >= name.length ? (text){"", 0} : name;
}

static int compare_texts(const void *left, const void *right) {
    const text *a = left;
    const text *b = right;
    const int order = memcmp(a->start, b->start, a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

/* Every input counts, so that all shards agree, and so that a failure changes no id. */
static size_t list_classes(const gp_listing *listing, text *classes) {
    size_t count = 0;
    for (size_t i = 0; i < listing->count; i++) {
        classes[count] = class_of(&listing->items[i]);
        count += !listing->items[i].ignored && classes[count].length;
    }
    qsort(classes, count, sizeof *classes, compare_texts);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || compare_texts(&classes[i], &classes[distinct - 1]) != 0)
            classes[distinct++] = classes[i];
    }
    return distinct;
}

/* A spreadsheet would run a cell that starts like a formula, so `guard` goes before one. */
static void put_cell(FILE *file, text cell, const char *guard) {
    fputs(",\"", file);
    if (cell.length && strchr("=+-@\t\r\n", *cell.start))
        fputs(guard, file);
    for (size_t i = 0; i < cell.length; i++) {
        if (cell.start[i] == '"')
            putc_unlocked('"', file);
        putc_unlocked(cell.start[i], file);
    }
    fputc('"', file);
}

int gp_index_write(FILE *file, const gp_listing *listing, const gp_progress *done, gp_error *err) {
    text *classes = calloc(listing->count + 1, sizeof *classes);
    if (!classes)
        return GP_FAIL_MEMORY(err);
    const size_t count = list_classes(listing, classes);
    fputs("row,path,class,class_id\n", file);
    int64_t row = 0;
    for (size_t i = 0; i < listing->count; i++) {
        if (done[i] != GP_WRITTEN)
            continue;
        const gp_item *item = &listing->items[i];
        const text name = class_of(item);
        const text *found = bsearch(&name, classes, count, sizeof *classes, compare_texts);
        fprintf(file, "%" PRId64, row++);
        put_cell(file, (text){item->input, strlen(item->input)}, "./");
        put_cell(file, name, "'");
        fprintf(file, ",%td\n", found ? found - classes : -1);
    }
    free(classes);
    return GP_OK;
}
