#include "src/batch/inputs/collisions.h"

#include "src/io/atomic_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each item has two inputs and two outputs, though any may be NULL. */
static const char *input_at(const gp_listing *listing, const gp_job *job, size_t i) {
    if (i == 2 * listing->count)
        return job->files_from;
    const gp_item *item = &listing->items[i / 2];
    return item->ignored ? NULL : i % 2 ? item->input_companion : item->input;
}

static size_t output_count(const gp_listing *listing) {
    return 2 * listing->count + GP_MAX_OPS + 2;
}

/* After the items' outputs come the side outputs, the stack and the report. */
static const char *output_at(const gp_listing *listing, const gp_job *job, size_t i) {
    if (i < 2 * listing->count)
        return i % 2 ? listing->items[i / 2].output_companion : listing->items[i / 2].output;
    const size_t left = output_count(listing) - i;
    return left == 1   ? job->report
           : left == 2 ? job->stack ? job->output : NULL
                       : listing->side_outputs[i - 2 * listing->count].file.argument;
}

static const char *option_at(const gp_listing *listing, size_t i) {
    const size_t left = output_count(listing) - i;
    return left == 1 ? "--report"
           : left == 2 || i < 2 * listing->count
               ? "-o"
               : listing->side_outputs[i - 2 * listing->count].file.option;
}

static int compare_to_sort(const void *left, const void *right) {
    const gp_file_id *a = left;
    const gp_file_id *b = right;
    const int order = gp_file_id_order(a, b);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

/* `dash` is the descriptor that "-" stands for. */
static bool find_status(const char *path, int dash, struct stat *status) {
    return path && (strcmp(path, "-") == 0 ? fstat(dash, status) : stat(path, status)) == 0;
}

/* An input is identified by its own inode alone. */
static bool identify_file(const char *path, int dash, gp_file_id *id) {
    struct stat status;
    if (!find_status(path, dash, &status) || !S_ISREG(status.st_mode))
        return false;
    *id = (gp_file_id){status.st_dev, status.st_ino, .name = ""};
    return true;
}

/* An output need not exist, so it is the deepest folder that does, and the rest of its path. False
 * for what any number of outputs may share, such as /dev/null, and if out of memory. */
static bool identify_output(const char *path, gp_file_id *id) {
    struct stat status = {0};
    if (gp_output_is_direct(path)) {
        const bool found = find_status(path, STDOUT_FILENO, &status);
        *id = (gp_file_id){status.st_dev, status.st_ino, .name = found ? "" : path};
        return !S_ISCHR(status.st_mode) || strcmp(path, "-") == 0;
    }
    char *folder = gp_path_follow_links(path);
    if (!folder)
        return false;
    *id = (gp_file_id){.memory = strcmp(folder, path) == 0 ? NULL : strdup(folder)};
    size_t length = strlen(folder);
    do {
        folder[length - (length > 0)] = '\0';
        length = (size_t)(gp_path_name(folder) - folder);
        folder[length] = '\0';
    } while (stat(length ? folder : ".", &status) != 0 && length);
    free(folder);
    id->device = status.st_dev;
    id->inode = status.st_ino;
    id->name = (id->memory ? id->memory : path) + length;
    return true;
}

bool gp_outputs_collide(const char *a, const char *b) {
    gp_file_id ids[2] = {0};
    const bool same = a && b && identify_output(a, &ids[0]) && identify_output(b, &ids[1]) &&
                      gp_file_id_order(&ids[0], &ids[1]) == 0;
    free(ids[0].memory);
    free(ids[1].memory);
    return same;
}

/* The output at index `b` comes after that at `a`. */
static int refuse_outputs(const gp_listing *listing, const gp_job *job, size_t a, size_t b,
                          gp_error *err) {
    const char *path = output_at(listing, job, a);
    const char *other = output_at(listing, job, b);
    if (b >= 2 * listing->count)
        return GP_FAIL(err, GP_EUSAGE, "%s and %s both name %s", option_at(listing, a),
                       option_at(listing, b), strcmp(path, "-") == 0 ? "standard output" : path);
    const char *inputs[] = {listing->items[a / 2].input, listing->items[b / 2].input};
    if (strcmp(path, other) == 0)
        return GP_FAIL(err, GP_EUSAGE, "%s and %s would both become %s", inputs[0], inputs[1],
                       path);
    return GP_FAIL(err, GP_EUSAGE, "%s and %s would become %s and %s, which lead to one file",
                   inputs[0], inputs[1], path, other);
}

static const char *maker_of(const gp_listing *listing, size_t i) {
    return i < 2 * listing->count ? listing->items[i / 2].input : option_at(listing, i);
}

/* `ids` are sorted, so those whose name starts with this one's follow it. */
static int check_neighbours(const gp_listing *listing, const gp_job *job, const gp_file_id *id,
                            const gp_file_id *end, gp_error *err) {
    const size_t length = strlen(id->name);
    for (const gp_file_id *next = id + 1;
         next < end && next->device == id->device && next->inode == id->inode &&
         strncmp(id->name, next->name, length) == 0;
         next++) {
        if (!next->name[length])
            return refuse_outputs(listing, job, id->index, next->index, err);
        if (next->name[length] == '/')
            return GP_FAIL(err, GP_EUSAGE, "%s would become %s, which %s needs as a folder",
                           maker_of(listing, id->index), output_at(listing, job, id->index),
                           maker_of(listing, next->index));
    }
    return GP_OK;
}

static int check_outputs(const gp_listing *listing, const gp_job *job, bool first_run,
                         gp_file_id *ids, gp_error *err) {
    size_t count = 0;
    for (size_t i = 0; i < output_count(listing); i++) {
        const char *path = output_at(listing, job, i);
        if (path && first_run && i < 2 * listing->count && count > 0) {
            /* All of the items' outputs then lie below the same missing folder. */
            ids[count] = ids[0];
            ids[count].name = path + (ids->name - output_at(listing, job, ids->index));
            ids[count++].index = i;
        } else if (path && identify_output(path, &ids[count])) {
            ids[count++].index = i;
        }
    }
    qsort(ids, count, sizeof *ids, compare_to_sort);
    int rc = GP_OK;
    for (size_t i = 0; i < count && rc == GP_OK; i++)
        rc = check_neighbours(listing, job, &ids[i], ids + count, err);
    for (size_t i = 0; i < count; i++)
        free(ids[i].memory);
    return rc;
}

/* The first of the sorted `files` that is this output, or NULL. */
static const gp_file_id *find_file(const char *output, const gp_file_id *files, size_t count) {
    gp_file_id id;
    const gp_file_id *found = identify_file(output, STDOUT_FILENO, &id)
                                  ? bsearch(&id, files, count, sizeof id, gp_file_id_order)
                                  : NULL;
    while (found && found > files && gp_file_id_order(found - 1, found) == 0)
        found--;
    return found;
}

/* Hard links are not: replacing one leaves the other as it was. */
static bool are_one_name(const char *a, const char *b) {
    char *real_a = realpath(a, NULL);
    char *real_b = realpath(b, NULL);
    const bool same = !real_a || !real_b || strcmp(real_a, real_b) == 0;
    free(real_a);
    free(real_b);
    return same;
}

/* `inputs` are sorted. */
static int check_output(gp_listing *listing, const gp_job *job, size_t index,
                        const gp_file_id *inputs, size_t count, gp_error *err) {
    const char *output = output_at(listing, job, index);
    const gp_file_id *first = find_file(output, inputs, count);
    if (!first)
        return GP_OK;
    const char *victim = gp_path_input_label(input_at(listing, job, first->index));
    if (index == output_count(listing) - 1)
        return GP_FAIL(err, GP_EUSAGE, "the report would replace the input %s", victim);
    if (gp_output_is_direct(output))
        return GP_FAIL(err, GP_EUSAGE, "an output would be written into the input %s", victim);
    if (!job->in_place)
        return GP_FAIL(err, GP_EUSAGE,
                       "an output would replace the input %s; give --in-place to allow that",
                       victim);
    for (const gp_file_id *each = first;
         each < inputs + count && gp_file_id_order(each, first) == 0; each++) {
        const bool own = index >= 2 * listing->count || each->index / 2 == index / 2;
        victim = input_at(listing, job, each->index);
        /* Another item's input would be read before or after the change, by chance. */
        if (!own && are_one_name(output, victim))
            return GP_FAIL(err, GP_EUSAGE, "the output of %s would replace another input, %s",
                           listing->items[index / 2].input, victim);
        gp_item *item = each->index < 2 * listing->count ? &listing->items[each->index / 2] : NULL;
        if (own && item && item->replaced != GP_REPLACED)
            item->replaced = each->index % 2 ? GP_DATA_REPLACED : GP_REPLACED;
    }
    return GP_OK;
}

static int check_inputs(gp_listing *listing, const gp_job *job, gp_file_id *ids, gp_error *err) {
    size_t count = 0;
    for (size_t i = 0; i <= 2 * listing->count; i++) {
        if (identify_file(input_at(listing, job, i), STDIN_FILENO, &ids[count]))
            ids[count++].index = i;
    }
    qsort(ids, count, sizeof *ids, compare_to_sort);
    int rc = GP_OK;
    for (size_t i = output_count(listing); i-- > 0 && rc == GP_OK;)
        rc = check_output(listing, job, i, ids, count, err);
    return rc;
}

int gp_check_collisions(gp_listing *listing, const gp_job *job, gp_error *err) {
    gp_file_id *ids = calloc(output_count(listing), sizeof *ids);
    if (!ids)
        return GP_FAIL_MEMORY(err);
    /* A first run of many files is spared a look at each. */
    const bool first_run = listing->several && job->output && !gp_output_is_direct(job->output) &&
                           !gp_path_type(job->output);
    int rc = check_outputs(listing, job, first_run, ids, err);
    if (rc == GP_OK && (!first_run || (job->report && gp_path_type(job->report))))
        rc = check_inputs(listing, job, ids, err);
    free(ids);
    return rc;
}

int gp_check_operand(const char *path, const gp_listing *listing, const gp_job *job,
                     gp_error *err) {
    if (strcmp(path, "-") == 0 && job->files_from && strcmp(job->files_from, "-") == 0)
        return GP_FAIL(err, GP_EUSAGE, "standard input is already the list of files");
    for (size_t i = 0; strcmp(path, "-") == 0 && i < listing->count; i++) {
        if (strcmp(listing->items[i].input, "-") == 0)
            return GP_FAIL(err, GP_EUSAGE, "standard input is already an input");
    }
    gp_file_id operand;
    if (!identify_file(path, STDIN_FILENO, &operand))
        return GP_OK;
    if (find_file(job->report, &operand, 1))
        return GP_FAIL(err, GP_EUSAGE, "the report would replace it");
    for (size_t i = 0; !job->in_place && i < output_count(listing); i++) {
        if (find_file(output_at(listing, job, i), &operand, 1))
            return GP_FAIL(err, GP_EUSAGE,
                           "an output would replace it; give --in-place to allow that");
    }
    return GP_OK;
}
