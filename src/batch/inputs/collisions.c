#include "src/batch/inputs/collisions.h"

#include "src/io/atomic_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each item has two inputs and two outputs, though any may be NULL. */
static const char *input_at(const gp_listing *listing, size_t i) {
    if (i == 2 * listing->count)
        return listing->job->files_from;
    const gp_item *item = &listing->items[i / 2];
    const gp_container *container = item->part.container;
    if (container && !container->scratch) /* One member speaks for its neighbours. */
        return i % 2 || (i && item[-1].part.container == container) ? NULL : container->path;
    return item->ignored ? NULL : i % 2 ? item->input_companion : item->input;
}

/* After the items' outputs come the side outputs, and then these. */
enum { COLLECTED = GP_MAX_OPS, INDEX, REPORT, OTHER_OUTPUTS };

static size_t output_count(const gp_listing *listing) {
    return 2 * listing->count + OTHER_OUTPUTS;
}

typedef struct output {
    const char *path; /* or NULL */
    const char *option;
    const gp_item *item; /* NULL unless it is one item's own */
    bool is_member, is_report;
} output;

/* The index runs on through the job's later listings. */
static output output_at(const gp_listing *listing, size_t i) {
    for (; i >= output_count(listing); listing = listing->also)
        i -= output_count(listing);
    const gp_job *job = listing->job;
    if (i < 2 * listing->count) {
        const gp_item *item = &listing->items[i / 2];
        return (output){i % 2 ? item->output_companion : item->output, "-o", item,
                        .is_member = gp_job_writes_tar(job)};
    }
    i -= 2 * listing->count;
    if (i == REPORT)
        return (output){listing->also ? NULL : job->report, "--report", .is_report = true};
    if (i == INDEX)
        return (output){job->index, .option = "--index"};
    if (i == COLLECTED)
        return (output){gp_job_collects(job) ? job->output : NULL, .option = "-o"};
    return (output){listing->side_outputs[i].file.argument,
                    .option = listing->side_outputs[i].file.option};
}

static size_t count_all_outputs(const gp_listing *listing) {
    size_t count = 0;
    for (; listing; listing = listing->also)
        count += output_count(listing);
    return count;
}

static int compare_to_sort(const void *left, const void *right) {
    const gp_file_id *a = left;
    const gp_file_id *b = right;
    const int order = gp_file_id_order(a, b);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

/* An input is identified by its own inode alone. `dash` is the descriptor that "-" stands for. */
static bool identify_file(const char *path, int dash, gp_file_id *id) {
    struct stat status;
    if (!path || (strcmp(path, "-") == 0 ? fstat(dash, &status) : stat(path, &status)) != 0 ||
        !S_ISREG(status.st_mode))
        return false;
    *id = (gp_file_id){status.st_dev, status.st_ino, .name = ""};
    return true;
}

static int refuse_outputs(output a, output b, gp_error *err) {
    if (!a.item || !b.item)
        return GP_FAIL(err, GP_EUSAGE, "%s and %s both name %s", a.option, b.option,
                       strcmp(a.path, "-") == 0 ? "standard output" : a.path);
    if (strcmp(a.path, b.path) == 0)
        return GP_FAIL(err, GP_EUSAGE, "%s and %s would both become %s", a.item->input,
                       b.item->input, a.path);
    return GP_FAIL(err, GP_EUSAGE, "%s and %s would become %s and %s, which lead to one file",
                   a.item->input, b.item->input, a.path, b.path);
}

static const char *maker_of(output made) {
    return made.item ? made.item->input : made.option;
}

/* `ids` are sorted, so those whose name starts with this one's follow it. */
static int check_neighbours(const gp_listing *listing, const gp_file_id *id, const gp_file_id *end,
                            gp_error *err) {
    const size_t length = strlen(id->name);
    for (const gp_file_id *next = id + 1;
         next < end && next->device == id->device && next->inode == id->inode &&
         strncmp(id->name, next->name, length) == 0;
         next++) {
        const output own = output_at(listing, id->index);
        if (!next->name[length])
            return refuse_outputs(own, output_at(listing, next->index), err);
        if (next->name[length] == '/')
            return GP_FAIL(err, GP_EUSAGE, "%s would become %s, which %s needs as a folder",
                           maker_of(own), own.path, maker_of(output_at(listing, next->index)));
    }
    return GP_OK;
}

/* Whether all the items' outputs lie below one missing folder. That spares a look at each. */
static bool is_first_run(const gp_listing *listing) {
    const char *folder = listing->folder ? listing->folder : listing->job->output;
    return listing->several && folder && !gp_output_is_direct(folder) && !gp_path_type(folder);
}

/* Returns the end of the ids that it adds. `first` is the index of the listing's first output. */
static gp_file_id *identify_outputs(const gp_listing *listing, size_t first, gp_file_id *ids) {
    const bool first_run = is_first_run(listing);
    gp_file_id *next = ids;
    for (size_t i = 0; i < output_count(listing); i++) {
        const output own = output_at(listing, i);
        if (own.path && own.is_member) {
            *next = (gp_file_id){.name = own.path};
        } else if (own.path && own.item && first_run && next > ids) {
            *next = *ids;
            next->memory = NULL;
            next->name =
                own.path + strlen(output_at(listing, ids->index - first).path) - strlen(ids->name);
        } else if (!own.path || !gp_output_identify(own.path, next)) {
            continue;
        }
        next++->index = first + i;
    }
    return next;
}

static int check_outputs(const gp_listing *listing, gp_file_id *ids, gp_error *err) {
    gp_file_id *end = ids;
    size_t first = 0;
    for (const gp_listing *each = listing; each; first += output_count(each), each = each->also)
        end = identify_outputs(each, first, end);
    qsort(ids, (size_t)(end - ids), sizeof *ids, compare_to_sort);
    int rc = GP_OK;
    for (const gp_file_id *id = ids; id < end && rc == GP_OK; id++)
        rc = check_neighbours(listing, id, end, err);
    for (const gp_file_id *id = ids; id < end; id++)
        free(id->memory);
    return rc;
}

/* The first of the sorted `files` that is this output, or NULL. */
static const gp_file_id *find_file(output own, const gp_file_id *files, size_t count) {
    gp_file_id id;
    const gp_file_id *found = !own.is_member && identify_file(own.path, STDOUT_FILENO, &id)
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

static int check_may_replace(const gp_listing *listing, output own, size_t input, gp_error *err) {
    const gp_job *job = listing->job;
    const char *victim = gp_path_input_label(input_at(listing, input));
    if (own.is_report || (own.path == job->index))
        return GP_FAIL(err, GP_EUSAGE, "the %s would replace the input %s", own.option + 2, victim);
    if (gp_output_is_direct(own.path))
        return GP_FAIL(err, GP_EUSAGE, "an output would be written into the input %s", victim);
    const bool in_archive = input < 2 * listing->count && listing->items[input / 2].part.container;
    const bool possible = !in_archive && !listing->first->also && !gp_job_writes_tar(job);
    if (!job->in_place || !possible)
        return GP_FAIL(err, GP_EUSAGE, "an output would replace the input %s; %s", victim,
                       possible ? "give --in-place to allow that" : "write it elsewhere");
    return GP_OK;
}

/* `inputs` are sorted. */
static int check_output(gp_listing *listing, output own, const gp_file_id *inputs, size_t count,
                        gp_error *err) {
    const gp_file_id *first = find_file(own, inputs, count);
    for (const gp_file_id *each = first;
         first && each < inputs + count && gp_file_id_order(each, first) == 0; each++) {
        if (check_may_replace(listing, own, each->index, err) < 0)
            return GP_EUSAGE;
        gp_item *item = each->index < 2 * listing->count ? &listing->items[each->index / 2] : NULL;
        const char *victim = input_at(listing, each->index);
        const bool is_own = !own.item || own.item == item;
        /* Another item's input would be read before or after the change, by chance. */
        if (!is_own && are_one_name(own.path, victim))
            return GP_FAIL(err, GP_EUSAGE, "the output of %s would replace another input, %s",
                           own.item->input, victim);
        if (is_own && item && item->replaced != GP_REPLACED)
            item->replaced = each->index % 2 ? GP_DATA_REPLACED : GP_REPLACED;
    }
    return GP_OK;
}

static bool may_replace_any(const gp_listing *listing) {
    bool any = !is_first_run(listing);
    for (size_t i = 2 * listing->count; !any && i < output_count(listing); i++)
        any = output_at(listing, i).path && gp_path_type(output_at(listing, i).path);
    return any;
}

static int check_inputs(gp_listing *listing, gp_file_id *ids, gp_error *err) {
    size_t count = 0;
    for (size_t i = 0; i <= 2 * listing->count; i++) {
        if (identify_file(input_at(listing, i), STDIN_FILENO, &ids[count]))
            ids[count++].index = i;
    }
    qsort(ids, count, sizeof *ids, compare_to_sort);
    int rc = GP_OK;
    for (size_t i = output_count(listing); i-- > 0 && rc == GP_OK;)
        rc = check_output(listing, output_at(listing, i), ids, count, err);
    return rc;
}

int gp_check_collisions(gp_listing *listing, gp_error *err) {
    const size_t count = count_all_outputs(listing);
    gp_file_id *ids = calloc(count, sizeof *ids);
    if (!ids)
        return GP_FAIL_MEMORY(err);
    for (size_t i = 0; listing->order && i < count; i++) {
        if (!output_at(listing, i).is_member)
            gp_file_order_await(listing->order, output_at(listing, i).path, GP_WRITES);
    }
    int rc = check_outputs(listing, ids, err);
    for (; listing && rc == GP_OK; listing = listing->also)
        rc = may_replace_any(listing) ? check_inputs(listing, ids, err) : GP_OK;
    free(ids);
    return rc;
}

int gp_check_operand(const char *path, const gp_listing *listing, gp_error *err) {
    const gp_job *job = listing->job;
    gp_file_order_await(listing->order, path, GP_LOADS);
    if (strcmp(path, "-") == 0 && job->files_from && strcmp(job->files_from, "-") == 0)
        return GP_FAIL(err, GP_EUSAGE, "standard input is already the list of files");
    for (int i = 0; strcmp(path, "-") == 0 && i < job->input_count; i++) {
        if (strcmp(job->inputs[i], "-") == 0 || strncmp(job->inputs[i], "-@", 2) == 0)
            return GP_FAIL(err, GP_EUSAGE, "standard input is already an input");
    }
    gp_file_id operand;
    if (!identify_file(path, STDIN_FILENO, &operand))
        return GP_OK;
    if (find_file((output){.path = job->report}, &operand, 1))
        return GP_FAIL(err, GP_EUSAGE, "the report would replace it");
    for (size_t i = 0; !job->in_place && i < count_all_outputs(listing->first); i++) {
        if (find_file(output_at(listing->first, i), &operand, 1))
            return GP_FAIL(err, GP_EUSAGE,
                           "an output would replace it; give --in-place to allow that");
    }
    return GP_OK;
}
