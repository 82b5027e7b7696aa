#include "src/run/listing.h"

#include "src/run/clashes.h"
#include "src/run/ids.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MADE_INPUT "--grid"
#define MADE_NAME "grid.npy"

const gp_format *gp_default_writer(const gp_format *input, const gp_job *job) {
    if (!input || !input->holds_vectors)
        return gp_format_writes(input) ? input : &gp_format_png;
    const gp_format *kin = gp_vector_format(input->leads_rows, gp_chain_dtype(job, input->dtype));
    return kin ? kin : &gp_format_npy;
}

/* The file's type bits, or 0 if it cannot be reached. */
static mode_t type_of(const char *path) {
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

static const gp_format *sniff_file(const char *path) {
    uint8_t bytes[GP_SNIFF_BYTES];
    FILE *file = type_of(path) == S_IFREG ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return gp_format_by_content(bytes, size);
}

/* A file's name speaks first, so that an output in a folder keeps a name that fits it. */
static const gp_format *guess_format(const gp_item *item) {
    if (item->raw)
        return &gp_format_raw;
    const gp_format *named = item->in_format ? item->in_format : gp_format_by_name(item->input);
    return named && named != &gp_format_raw ? named : sniff_file(item->input);
}

static char *join(const char *folder, const char *name, int length, const char *extension) {
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    char *path;
    return asprintf(&path, "%s%s%.*s%s%.*s", folder, slash, length, name, *extension ? "." : "",
                    (int)strcspn(extension, " "), extension) < 0
               ? NULL
               : path;
}

/* Takes `input`, which is NULL if allocating it failed. */
static gp_item *add_item(gp_listing *listing, char *input, const gp_input_hint *hint) {
    if (input && listing->count == listing->capacity) {
        const size_t capacity = listing->capacity * 2 + 16;
        gp_item *items = realloc(listing->items, capacity * sizeof *items);
        if (items) {
            listing->items = items;
            listing->capacity = capacity;
        }
    }
    if (!input || listing->count == listing->capacity) {
        free(input);
        return NULL;
    }
    gp_item *item = &listing->items[listing->count++];
    *item = (gp_item){.input = input, .in_format = hint->format};
    if (hint->raw && hint->raw->rank) {
        if (!(item->raw = malloc(sizeof *item->raw)))
            return NULL;
        *item->raw = *hint->raw;
    }
    return item;
}

static int is_entry(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int compare_bytewise(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static const char *why_skip(const gp_item *item) {
    const mode_t type = type_of(item->input);
    if (type == S_IFDIR)
        return "a folder";
    if (type && type != S_IFREG)
        return "not a regular file";
    return guess_format(item) ? NULL : "not an image or a tensor, by name or by content";
}

static int add_folder(gp_listing *listing, const char *folder, const gp_input_hint *hint,
                      gp_error *err) {
    struct dirent **entries;
    const int count = scandir(folder, &entries, is_entry, compare_bytewise);
    if (count < 0) /* as a file, it fails by itself with the system's reason */
        return add_item(listing, strdup(folder), hint) ? GP_OK : GP_FAIL_MEMORY(err);
    int rc = GP_OK;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        gp_item *item = add_item(listing, join(folder, name, (int)strlen(name), ""), hint);
        if (item)
            item->skip_reason = why_skip(item);
        else
            rc = GP_FAIL_MEMORY(err);
        free(entries[i]);
    }
    free(entries);
    return rc;
}

static int add_inputs(gp_listing *listing, const gp_job *job, bool *several, gp_error *err) {
    *several = job->input_count > 1;
    if (gp_call_makes_input(job->calls))
        return add_item(listing, strdup(MADE_INPUT), &(gp_input_hint){.format = &gp_format_npy})
                   ? GP_OK
                   : GP_FAIL_MEMORY(err);
    for (int i = 0; i < job->input_count; i++) {
        gp_desc raw = job->raw;
        const gp_input_hint hint = {.raw = &raw, .format = job->in_format};
        char *path = gp_input_split(job->inputs[i], &raw);
        if (path && type_of(path) == S_IFDIR) {
            *several = true;
            const int rc = add_folder(listing, path, &hint, err);
            free(path);
            if (rc < 0)
                return rc;
        } else if (!add_item(listing, path, &hint)) {
            return GP_FAIL_MEMORY(err);
        }
    }
    return GP_OK;
}

static bool output_is_folder(const gp_job *job) {
    const char *path = job->output;
    if (gp_output_is_direct(path))
        return false;
    return type_of(path) == S_IFDIR || path[strlen(path) - 1] == '/' ||
           (!gp_path_extension(path) && !job->format);
}

static int name_in_folder(gp_item *item, const gp_job *job, gp_error *err) {
    if (strcmp(item->input, "-") == 0)
        return GP_FAIL(err, GP_EUSAGE,
                       "standard input has no name to keep in a folder; give -o FILE");
    const gp_format *input_format = guess_format(item);
    item->format =
        job->format ? gp_format_by_extension(job->format) : gp_default_writer(input_format, job);
    const char *name = gp_call_makes_input(job->calls) ? MADE_NAME : gp_path_name(item->input);
    const gp_format *named = gp_format_by_name(name);
    /* Raw data has no extension of its own to be given. */
    const bool keep = !job->format && (named == item->format || (item->raw && !named));
    const char *extension = job->format ? job->format : item->format->extensions;
    const size_t stem = named ? (size_t)(gp_path_extension(name) - 1 - name) : strlen(name);
    item->output =
        join(job->output, name, (int)(keep ? strlen(name) : stem), keep ? "" : extension);
    return item->output ? GP_OK : GP_FAIL_MEMORY(err);
}

static int name_single(gp_item *item, const gp_job *job, gp_error *err) {
    const gp_format *named = gp_format_by_name(job->output);
    item->format = job->format ? gp_format_by_extension(job->format) : named;
    if (named && named != item->format)
        return GP_FAIL(err, GP_EUSAGE, "--format %s contradicts the name %s", job->format,
                       job->output);
    const bool unknown = !item->format && gp_path_extension(job->output) &&
                         !gp_output_is_direct(job->output) && !item->raw;
    if (unknown || (item->format && !gp_format_writes(item->format)))
        return GP_FAIL(err, GP_EUSAGE,
                       "cannot write .%s files; end the output's name with " GP_WRITABLE
                       ", give --format, or end a folder's name with /",
                       gp_path_extension(job->output));
    item->output = strdup(job->output);
    return item->output ? GP_OK : GP_FAIL_MEMORY(err);
}

static int name_companions(gp_item *item, const gp_job *job, gp_error *err) {
    const gp_format *format = guess_format(item);
    if (format && format->may_have_companion && type_of(item->input) == S_IFREG) {
        gp_input input = {0};
        /* A bad file fails in its turn. */
        gp_input_open(&input, item->input, (gp_input_hint){.header_only = true}, err);
        item->input_companion = input.companion_path;
        input.companion_path = NULL;
        gp_input_free(&input);
    }
    if (!item->format || !item->format->companion_extension)
        return GP_OK;
    const char *path = item->output;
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

static int add_id_outputs(gp_listing *listing, const gp_job *job, bool several, gp_error *err) {
    for (int i = 0; i < job->call_count; i++) {
        const char *path = gp_call_id_files(&job->calls[i]).found;
        if (!path)
            continue;
        if (several)
            return GP_FAIL(err, GP_EUSAGE, "--ids-out is one file, so it takes one input");
        if (!gp_ids_format(path))
            return GP_FAIL(err, GP_EUSAGE,
                           "--ids-out %s: end the name with npy, raw, bin, ivecs or ibin", path);
        listing->id_outputs[listing->id_output_count++] = path;
    }
    return GP_OK;
}

int gp_listing_make(gp_listing *listing, const gp_job *job, gp_error *err) {
    bool several;
    int rc = add_inputs(listing, job, &several, err);
    if (rc == GP_OK)
        rc = add_id_outputs(listing, job, several, err);
    const bool folder = output_is_folder(job);
    if (rc == GP_OK && several && !folder)
        return GP_FAIL(err, GP_EUSAGE,
                       "a folder or several inputs need a folder for -o, such as out/");
    for (size_t i = 0; i < listing->count && rc == GP_OK; i++) {
        gp_item *item = &listing->items[i];
        if (!item->skip_reason &&
            (rc = (folder ? name_in_folder : name_single)(item, job, err)) == GP_OK)
            rc = name_companions(item, job, err);
    }
    return rc < 0 ? rc : gp_check_clashes(listing, job, err);
}

void gp_listing_free(gp_listing *listing) {
    for (size_t i = 0; i < listing->count; i++) {
        free(listing->items[i].input);
        free(listing->items[i].raw);
        free(listing->items[i].output);
        free(listing->items[i].input_companion);
        free(listing->items[i].output_companion);
    }
    free(listing->items);
    *listing = (gp_listing){0};
}
