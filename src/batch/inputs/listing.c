#include "src/batch/inputs/listing.h"

#include "src/batch/inputs/applicable.h"
#include "src/batch/inputs/collisions.h"
#include "src/batch/inputs/discover.h"
#include "src/batch/inputs/samples.h"
#include "src/batch/inputs/template.h"
#include "src/io/atomic_file.h"
#include "src/io/tar_writer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool gp_output_is_folder(const char *path, const char *format) {
    if (gp_output_is_direct(path))
        return false;
    return gp_path_type(path) == S_IFDIR || path[strlen(path) - 1] == '/' ||
           (!gp_path_extension(path) && !format);
}

/* Sets the item's format, and gives its name with the extension of that. NULL if out of memory. */
static char *with_extension(gp_item *item, const char *name, const gp_job *job) {
    item->format =
        job->format ? gp_format_by_extension(job->format) : gp_item_format(item, item->guess, job);
    const gp_format *named = gp_format_by_name_or_table(name);
    /* Raw data has no extension of its own to be given. */
    const bool keep = !job->format && (named == item->format || (item->raw && !named));
    const char *extension = keep ? "" : job->format ? job->format : item->format->extensions;
    const size_t stem =
        named && !keep ? (size_t)(gp_path_extension(name) - 1 - name) : strlen(name);
    char *renamed;
    return asprintf(&renamed, "%.*s%s%.*s", (int)stem, name, keep ? "" : ".",
                    (int)strcspn(extension, " "), extension) < 0
               ? NULL
               : renamed;
}

static bool names_an_array(const char *output) {
    const char *name = gp_path_name(output);
    const char *colon = strchr(name, ':');
    char *file = colon ? strndup(name, (size_t)(colon - name)) : NULL;
    const gp_format *format = file ? gp_format_by_name(file) : NULL;
    free(file);
    return format && format->has_arrays && !gp_format_by_name(output);
}

/* Takes the format from the output's name, unless that leaves it to the input. */
static int format_from_name(gp_item *item, const gp_job *job, gp_error *err) {
    const char *path = item->output;
    const gp_format *named = gp_format_by_name(path);
    if (names_an_array(path))
        return GP_FAIL(err, GP_EUSAGE,
                       "-o %s: an output is a whole file, whose one array keeps the name that it "
                       "had; leave out what follows the extension",
                       path);
    item->format = job->format ? gp_format_by_extension(job->format) : named;
    if (named && named != item->format)
        return GP_FAIL(err, GP_EUSAGE, "--format %s contradicts the name %s", job->format,
                       job->output);
    const bool unknown =
        !item->format && gp_path_extension(path) && !gp_output_is_direct(path) && !item->raw;
    if (unknown || (item->format && !gp_format_writes(item->format)))
        return GP_FAIL(err, GP_EUSAGE,
                       "cannot write .%s files; end the output's name with " GP_WRITABLE
                       ", give --format, or end a folder's name with /",
                       gp_path_extension(path));
    return GP_OK;
}

/* Names it in a folder, in an archive or by a template. */
static int name_after_input(gp_item *item, const char *name, const gp_listing *listing,
                            gp_error *err) {
    const gp_job *job = listing->job;
    if (strcmp(item->input, "-") == 0)
        return GP_FAIL(err, GP_EUSAGE,
                       "standard input has no name to keep in a folder; give -o FILE");
    char *own = item->copied ? strdup(name) : with_extension(item, name, job);
    if (own)
        item->output =
            listing->folder
                ? gp_template_expand(job->output, own, item->part.container ? NULL : item->input)
                : gp_path_join(job->output, own);
    free(own);
    if (!item->output)
        return GP_FAIL_MEMORY(err);
    return listing->folder ? format_from_name(item, job, err) : GP_OK;
}

static int name_single(gp_item *item, const gp_job *job, gp_error *err) {
    item->output = strdup(job->output);
    return item->output ? format_from_name(item, job, err) : GP_FAIL_MEMORY(err);
}

/* For --in-place with no -o. */
static int name_as_input(gp_item *item, const gp_job *job, gp_error *err) {
    if (item->special || item->part.container)
        return GP_FAIL(err, GP_EUSAGE, "%s cannot be replaced; give -o",
                       gp_path_input_label(item->input));
    item->format = gp_format_writes(item->guess) ? item->guess : NULL;
    item->output = strdup(item->input);
    return item->output ? GP_OK : GP_FAIL_MEMORY(err);
}

static int name_companions(gp_item *item, const gp_listing *listing, gp_error *err) {
    const gp_job *job = listing->job;
    item->input_companion = gp_item_companion(item);
    gp_file_order_await(listing->order, item->input_companion, GP_READS);
    if (!item->format || !item->format->companion_extension)
        return GP_OK;
    const char *path = item->output;
    if (gp_job_writes_tar(job))
        return GP_FAIL(err, GP_EUSAGE, "%s is two files; give --format mha",
                       item->format->extensions);
    if (gp_output_is_direct(path))
        return GP_FAIL(err, GP_EUSAGE, "%s is two files; give -o a name, or --format mha",
                       item->format->extensions);
    const char *name = gp_path_name(path);
    if (strpbrk(name, "\r\n%") || strchr(" \t", *name) ||
        strncmp(name, "LIST", strlen("LIST")) == 0)
        return GP_FAIL(err, GP_EUSAGE,
                       "a header cannot name a data file like %s; rename it, or write .mha", name);
    const int stem =
        gp_format_by_name(path) ? (int)(gp_path_extension(path) - 1 - path) : (int)strlen(path);
    if (asprintf(&item->output_companion, "%.*s.%s", stem, path,
                 item->format->companion_extension(&job->write_options)) >= 0)
        return GP_OK;
    item->output_companion = NULL;
    return GP_FAIL_MEMORY(err);
}

/* A step's side output is written a piece at a time, and holds ids or distances. Any other is a
 * field, which may also go to a volume in one file. */
static bool holds_side_output(const gp_format *format, gp_dtype dtype, bool is_field) {
    if (format->write_header)
        return !format->holds.has_one_dtype ||
               (!is_field && format->holds.dtype == (dtype == GP_F32 ? GP_F32 : GP_I32));
    return is_field && !format->companion_extension &&
           format->holds.blobs & (GP_BLOB_BIT(GP_BLOB_NIFTI) | GP_BLOB_BIT(GP_BLOB_METAIMAGE));
}

static int add_side_outputs(gp_listing *listing, const gp_job *job, gp_error *err) {
    for (int i = 0; i < job->ops.call_count; i++) {
        const gp_side_file file = gp_call_side_file(&job->ops.calls[i]);
        if (!file.argument || !file.is_output)
            continue;
        if (listing->several || gp_job_collects(job))
            return GP_FAIL(err, GP_EUSAGE, "%s is one file, so it takes one input and no --stack",
                           file.option);
        const gp_format *format = gp_format_by_name(file.argument);
        if (!format && (!gp_path_extension(file.argument) || gp_output_is_direct(file.argument)))
            format = &gp_format_npy;
        const bool is_field = job->ops.calls[i].op->describe_side;
        if (!format || !holds_side_output(format, file.dtype, is_field))
            return GP_FAIL(err, GP_EUSAGE, "%s %s: end the name with %s", file.option,
                           file.argument,
                           is_field               ? "nii, nii.gz, mha, npy or raw"
                           : file.dtype == GP_F32 ? "npy, raw, bin, fvecs or fbin"
                                                  : "npy, raw, bin, ivecs or ibin");
        listing->side_outputs[i] = (gp_side_output){file, format};
    }
    return GP_OK;
}

static int choose_stack_format(gp_listing *listing, const gp_job *job, gp_error *err) {
    const char *path = job->output;
    if (gp_path_type(path) == S_IFDIR || !*gp_path_name(path) || gp_output_is_template(path))
        return GP_FAIL(err, GP_EUSAGE, "--stack writes one file; give -o a name, such as all.npy");
    const gp_format *named = gp_path_extension(path) ? gp_format_by_name(path) : &gp_format_npy;
    const gp_format *format = job->format ? gp_format_by_extension(job->format) : named;
    if ((format != &gp_format_npy && format != &gp_format_raw) ||
        (gp_format_by_name(path) && named != format) || gp_job_writes_tar(job))
        return GP_FAIL(err, GP_EUSAGE, "--stack writes npy or raw; give -o a name such as all.npy");
    listing->stack_format = format;
    return GP_OK;
}

/* Scripts resume and divide their work by this, so it may never change: 64-bit FNV-1a, folded. */
static int64_t shard_of(const char *name, size_t length, int64_t count) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)name[i]) * 0x100000001b3;
    return (int64_t)((hash ^ hash >> 32) % (uint64_t)count);
}

static int name_output(gp_item *item, const gp_listing *listing, bool folder, const gp_job *job,
                       gp_error *err) {
    char *name = gp_path_confine(item->relative);
    if (!name)
        return GP_FAIL_MEMORY(err);
    const size_t length = gp_job_writes_tar(job) ? gp_tar_key_length(name) : strlen(name);
    item->foreign =
        job->shard.count && shard_of(name, length, job->shard.count) != job->shard.index;
    item->format = listing->stack_format;
    int rc = GP_OK;
    if (!item->ignored && !job->stack)
        rc = !job->output ? name_as_input(item, job, err)
             : folder     ? name_after_input(item, name, listing, err)
                          : name_single(item, job, err);
    free(name);
    return rc < 0 || item->ignored ? rc : name_companions(item, listing, err);
}

static bool exists(const char *output) {
    return !output || (gp_path_type(output) == S_IFREG && !gp_output_is_direct(output));
}

static bool is_done(const gp_item *item, const gp_listing *listing, const gp_job *job) {
    bool done = exists(gp_job_collects(job) ? job->output : item->output) &&
                exists(item->output_companion) && exists(job->index);
    done = done && (!job->stack || !job->report || gp_output_is_direct(job->report) ||
                    exists(job->report)); /* Only the report says which file has which row. */
    for (int i = 0; i < GP_MAX_OPS; i++)
        done = done && exists(listing->side_outputs[i].file.argument);
    return done;
}

/* Where such a path leads cannot be checked against the inputs until its folders are made. */
static bool backs_out_of_missing_folder(const char *path) {
    bool missing = false;
    for (const char *up = path; !missing && (up = strstr(up, "/..")); up++) {
        char *folder = !up[3] || up[3] == '/' ? strndup(path, (size_t)(up - path) + 1) : NULL;
        missing = folder && !gp_path_type(folder);
        free(folder);
    }
    return missing;
}

static int check_output_name(gp_listing *listing, gp_error *err) {
    const gp_job *job = listing->job;
    if (!job->output)
        return GP_OK;
    if (gp_template_check(job->output, err) < 0)
        return GP_EUSAGE;
    if (job->stack && choose_stack_format(listing, job, err) < 0)
        return GP_EUSAGE;
    if (gp_output_is_template(job->output) && gp_job_writes_tar(job))
        return GP_FAIL(err, GP_EUSAGE,
                       "a tar archive takes all the results, so its name has no fields");
    if (gp_output_is_template(job->output) && !(listing->folder = gp_template_folder(job->output)))
        return GP_FAIL_MEMORY(err);
    if (backs_out_of_missing_folder(listing->folder ? listing->folder : job->output))
        return GP_FAIL(err, GP_EUSAGE, "-o %s has .. after a folder that does not exist",
                       job->output);
    return GP_OK;
}

static int name_outputs(gp_listing *listing, gp_error *err) {
    const gp_job *job = listing->job;
    int rc = add_side_outputs(listing, job, err);
    const bool folder = !job->output || listing->folder || gp_job_writes_tar(job) ||
                        gp_output_is_folder(job->output, job->format);
    if (rc == GP_OK && listing->several && !folder && !job->stack)
        return GP_FAIL(err, GP_EUSAGE,
                       "a folder or several inputs need a folder for -o, such as out/, or --stack");
    if (gp_job_writes_tar(job))
        gp_mark_side_files(listing);
    for (size_t i = 0; i < listing->count && rc == GP_OK; i++)
        rc = name_output(&listing->items[i], listing, folder, job, err);
    return rc;
}

static int find_work(gp_listing *listing, gp_error *err) {
    const gp_job *job = listing->job;
    for (size_t i = 0; i < listing->count; i++) {
        gp_item *item = &listing->items[i];
        if (job->skip_existing && gp_item_is_to_do(item) && is_done(item, listing, job))
            item->skip_reason = "its output exists";
        listing->to_do += gp_item_is_to_do(item);
    }
    return gp_check_applicable(listing, job, err);
}

static int for_each(gp_listing *listing, int (*step)(gp_listing *, gp_error *), gp_error *err) {
    int rc = GP_OK;
    for (; listing && rc == GP_OK; listing = listing->also)
        rc = step(listing, err);
    return rc;
}

static int copy_inputs(gp_listing *listing, gp_error *err) {
    return gp_copy_inputs(listing, listing->first, err);
}

int gp_listing_make(gp_listing *listing, gp_error *err) {
    int rc = for_each(listing, check_output_name, err);
    if (rc < 0 || (rc = gp_discover_inputs(listing, listing->job, err)) < 0 ||
        (rc = for_each(listing->also, copy_inputs, err)) < 0 ||
        (rc = for_each(listing, name_outputs, err)) < 0 ||
        (rc = gp_check_collisions(listing, err)) < 0)
        return rc;
    return for_each(listing, find_work, err);
}
