#include "src/run/clashes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Links and other spellings of a path lead to the same one of these. */
typedef struct identity {
    dev_t device;
    ino_t inode;
    const gp_item *item;
    const char *path;
} identity;

/* Each item has two of each, though one or both may be NULL. */
static const char *input_at(const gp_listing *listing, size_t i) {
    const gp_item *item = &listing->items[i / 2];
    return item->ignored ? NULL : i % 2 ? item->input_companion : item->input;
}

static size_t output_count(const gp_listing *listing) {
    return 2 * listing->count + listing->id_output_count;
}

static const char *output_at(const gp_listing *listing, size_t i) {
    if (i >= 2 * listing->count)
        return listing->id_outputs[i - 2 * listing->count];
    const gp_item *item = &listing->items[i / 2];
    return i % 2 ? item->output_companion : item->output;
}

static bool identify(const char *path, identity *id) {
    struct stat status;
    if (!path || strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    id->device = status.st_dev;
    id->inode = status.st_ino;
    return true;
}

static int compare_files(const void *left, const void *right) {
    const identity *a = left;
    const identity *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static int compare_outputs(const void *left, const void *right) {
    const identity *a = left;
    const identity *b = right;
    const int order = strcmp(a->path, b->path);
    return order ? order : (a->item > b->item) - (a->item < b->item);
}

/* Whether two paths would be one file, though neither may exist yet. */
static bool same_place(const char *a, const char *b) {
    if (strcmp(gp_path_name(a), gp_path_name(b)) != 0)
        return false;
    char *folder_a = gp_path_beside(a, ".");
    char *folder_b = gp_path_beside(b, ".");
    const bool same =
        strcmp(a, b) == 0 || (folder_a && folder_b && gp_path_same(folder_a, folder_b));
    free(folder_a);
    free(folder_b);
    return same;
}

bool gp_outputs_collide(const char *a, const char *b) {
    return a && b && same_place(a, b) && strcmp(a, "/dev/null") != 0;
}

static const char *name_of(const char *output) {
    return strcmp(output, "-") == 0 ? "standard output" : output;
}

static int check_id_outputs(const gp_listing *listing, const gp_job *job, gp_error *err) {
    for (size_t i = 2 * listing->count; i < output_count(listing); i++) {
        const char *output = output_at(listing, i);
        bool taken = gp_outputs_collide(job->report, output);
        for (size_t earlier = 0; earlier < i; earlier++)
            taken |= gp_outputs_collide(output_at(listing, earlier), output);
        if (taken)
            return GP_FAIL(err, GP_EUSAGE, "--ids-out and another output both name %s",
                           name_of(output));
    }
    return GP_OK;
}

/* `outputs` are sorted by name. */
static int check_folders(const identity *outputs, size_t count, gp_error *err) {
    for (size_t i = 0; i < count; i++) {
        const size_t length = strlen(outputs[i].path);
        for (size_t j = i + 1; j < count && strncmp(outputs[i].path, outputs[j].path, length) == 0;
             j++) {
            if (outputs[j].path[length] == '/')
                return GP_FAIL(err, GP_EUSAGE, "%s would become %s, which %s needs as a folder",
                               outputs[i].item->input, outputs[i].path, outputs[j].item->input);
        }
    }
    return GP_OK;
}

static int check_names(const gp_listing *listing, const gp_job *job, identity *ids, gp_error *err) {
    if (job->stack && gp_outputs_collide(job->report, job->output))
        return GP_FAIL(err, GP_EUSAGE, "-o and --report both name %s", name_of(job->output));
    size_t count = 0;
    for (size_t i = 0; i < 2 * listing->count; i++) {
        const char *output = output_at(listing, i);
        if (!output)
            continue;
        if (gp_outputs_collide(job->report, output))
            return GP_FAIL(err, GP_EUSAGE, "-o and --report both name %s", name_of(output));
        ids[count++] = (identity){.item = &listing->items[i / 2], .path = output};
    }
    qsort(ids, count, sizeof *ids, compare_outputs);
    for (size_t i = 1; i < count; i++) {
        if (strcmp(ids[i - 1].path, ids[i].path) == 0)
            return GP_FAIL(err, GP_EUSAGE, "%s and %s would both become %s", ids[i - 1].item->input,
                           ids[i].item->input, ids[i].path);
    }
    return check_folders(ids, count, err);
}

/* `files` are sorted. */
static const identity *find_file(const char *path, const identity *files, size_t count) {
    identity id;
    return identify(path, &id) ? bsearch(&id, files, count, sizeof id, compare_files) : NULL;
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

/* `own` is the item that the output is of, if it is one's. `inputs` are sorted. */
static int check_output(const char *output, const gp_item *own, const identity *inputs,
                        size_t count, const gp_job *job, gp_error *err) {
    const identity *victim = find_file(output, inputs, count);
    if (!victim)
        return GP_OK;
    if (!job->in_place)
        return GP_FAIL(err, GP_EUSAGE,
                       "an output would replace the input %s; give --in-place to allow that",
                       victim->path);
    /* Another item's input would be read before or after the change, by chance. */
    while (victim > inputs && compare_files(victim - 1, victim) == 0)
        victim--;
    for (const identity *each = victim;
         own && each < inputs + count && compare_files(each, victim) == 0; each++) {
        if (each->item != own && are_one_name(output, each->path))
            return GP_FAIL(err, GP_EUSAGE, "the output of %s would replace another input, %s",
                           own->input, each->path);
    }
    return GP_OK;
}

static int check_inputs(const gp_listing *listing, const gp_job *job, identity *ids,
                        gp_error *err) {
    /* A first run of many files is spared a look at each. */
    if (!gp_path_type(job->output) && !(job->report && gp_path_type(job->report)) &&
        listing->several)
        return GP_OK;
    size_t count = 0;
    for (size_t i = 0; i < 2 * listing->count; i++) {
        ids[count] = (identity){.item = &listing->items[i / 2], .path = input_at(listing, i)};
        count += identify(ids[count].path, &ids[count]);
    }
    ids[count] = (identity){.path = job->files_from};
    count += identify(job->files_from, &ids[count]);
    qsort(ids, count, sizeof *ids, compare_files);
    const identity *victim = find_file(job->report, ids, count);
    if (victim)
        return GP_FAIL(err, GP_EUSAGE, "the report would replace the input %s", victim->path);
    int rc = job->stack ? check_output(job->output, NULL, ids, count, job, err) : GP_OK;
    for (size_t i = 0; i < output_count(listing) && rc == GP_OK; i++)
        rc = check_output(output_at(listing, i),
                          i / 2 < listing->count ? &listing->items[i / 2] : NULL, ids, count, job,
                          err);
    return rc;
}

int gp_check_clashes(const gp_listing *listing, const gp_job *job, gp_error *err) {
    identity *ids = calloc(2 * listing->count + 1, sizeof *ids);
    if (!ids)
        return GP_FAIL_MEMORY(err);
    int rc = check_names(listing, job, ids, err);
    if (rc == GP_OK && (rc = check_id_outputs(listing, job, err)) == GP_OK)
        rc = check_inputs(listing, job, ids, err);
    free(ids);
    return rc;
}

int gp_check_operand(const char *path, const gp_listing *listing, const gp_job *job,
                     gp_error *err) {
    identity operand = {0};
    const bool regular = identify(path, &operand);
    if (strcmp(path, "-") == 0 && job->files_from && strcmp(job->files_from, "-") == 0)
        return GP_FAIL(err, GP_EUSAGE, "standard input is already the list of files");
    if (regular && find_file(job->report, &operand, 1))
        return GP_FAIL(err, GP_EUSAGE, "the report would replace it");
    for (size_t i = 0; i < listing->count; i++) {
        if (strcmp(path, "-") == 0 && strcmp(listing->items[i].input, "-") == 0)
            return GP_FAIL(err, GP_EUSAGE, "standard input is already an input");
    }
    bool replaced = regular && job->stack && find_file(job->output, &operand, 1);
    for (size_t i = 0; regular && i < output_count(listing); i++)
        replaced = replaced || find_file(output_at(listing, i), &operand, 1);
    if (replaced && !job->in_place)
        return GP_FAIL(err, GP_EUSAGE, "an output would replace it; give --in-place to allow that");
    return GP_OK;
}
