#include "src/batch/inputs/discover.h"

#include "src/batch/inputs/template.h"
#include "src/io/reader.h"
#include "src/io/tar_reader.h"
#include "src/io/temporary.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct discovery {
    gp_listing *listing;
    const gp_job *job;
    gp_desc raw;                 /* of the current argument */
    const gp_tar_member *member; /* that is being added, or NULL */
    gp_error *err;
} discovery;

/* A folder that is being read, and those that it lies in. */
typedef struct ancestor {
    struct stat status;
    const struct ancestor *parent;
} ancestor;

static const gp_format *sniff_file(const discovery *g, const char *path) {
    if (g->member)
        return gp_format_by_content(g->member->head, g->member->head_size);
    uint8_t bytes[GP_SNIFF_BYTES];
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return gp_format_by_content(bytes, size);
}

/* A file's name speaks first, so that an output in a folder keeps a name that fits it. */
static const gp_format *guess_format(const discovery *g, const gp_item *item, mode_t type) {
    if (item->raw)
        return &gp_format_raw;
    const gp_format *named =
        item->in_format ? item->in_format : gp_format_by_name_or_table(item->input);
    return named && named != &gp_format_raw ? named
           : type == S_IFREG                ? sniff_file(g, item->input)
                                            : NULL;
}

/* Takes `input`, which is NULL if allocating it failed. Its output's name keeps what follows the
 * first `root` bytes. NULL if out of memory. */
static gp_item *add_item(discovery *g, char *input, size_t root, mode_t type) {
    gp_listing *listing = g->listing;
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
    *item = (gp_item){.input = input,
                      .relative = input + root,
                      .in_format = g->job->in_format == &gp_format_tar ? NULL : g->job->in_format,
                      .special = (type && type != S_IFREG) || strcmp(input, "-") == 0};
    if (g->raw.rank) {
        if (!(item->raw = malloc(sizeof *item->raw)))
            return NULL;
        *item->raw = g->raw;
    }
    item->guess = guess_format(g, item, type);
    return item;
}

static int settle(discovery *g, gp_item *item, const char *why_ignore) {
    if (!item)
        return GP_FAIL_MEMORY(g->err);
    item->ignored = why_ignore;
    item->skip_reason = why_ignore;
    return GP_OK;
}

static const char *why_ignore(const discovery *g, const gp_item *item, mode_t type) {
    if (type == S_IFDIR)
        return "a folder; -r descends into it";
    if (item->special)
        return "not a regular file";
    if (strncmp(gp_path_name(item->input), "._", 2) == 0 && !sniff_file(g, item->input))
        return "macOS's notes on another file";
    if (item->guess == &gp_format_tar || gp_path_is_tar(item->input))
        return "an archive; name it as an input";
    if (!item->guess && gp_format_by_name_or_table(item->input) == &gp_format_csv)
        return "text; name it as an input, or give --in-format csv";
    return item->guess ? NULL : "not an image or a tensor, by name or by content";
}

/* For a file that the user did not name by itself. */
static int settle_found(discovery *g, gp_item *item, mode_t type) {
    if (item && item->guess == &gp_format_csv && !item->in_format)
        item->guess = type == S_IFREG ? sniff_file(g, item->input) : NULL;
    return settle(g, item, item ? why_ignore(g, item, type) : NULL);
}

static int add_found(discovery *g, char *path, size_t root, mode_t type) {
    return settle_found(g, add_item(g, path, root, type), type);
}

static bool is_output_of(const gp_job *job, const char *path, mode_t type) {
    if (gp_job_collects(job) ? strcmp(gp_path_name(path), gp_path_name(job->output)) != 0
                             : type != S_IFDIR || !job->output)
        return false;
    char *folder = gp_output_is_template(job->output) ? gp_template_folder(job->output) : NULL;
    const bool same = gp_path_same(path, folder ? folder : job->output);
    free(folder);
    return same;
}

/* What runs like this one write is never read back, nor even counted: shards see different parts.
 */
static bool is_ours(const discovery *g, const char *path, mode_t type) {
    bool ours = gp_temporary_is_name(gp_path_name(path));
    for (const gp_job *job = g->job; job && !ours; job = job->also)
        ours = is_output_of(job, path, type);
    return ours;
}

static bool is_among(const ancestor *folders, const struct stat *status) {
    for (; folders; folders = folders->parent) {
        if (folders->status.st_dev == status->st_dev && folders->status.st_ino == status->st_ino)
            return true;
    }
    return false;
}

// NOLINTBEGIN(misc-no-recursion): no deeper than a path can be long
static int add_folder(discovery *g, const char *path, size_t root, const ancestor *parent);

/* Takes `path`, as add_item does. The folder's own word for its type spares most files a look. */
static int add_entry(discovery *g, char *path, int listed_type, size_t root,
                     const ancestor *folder) {
    if (!path)
        return GP_FAIL_MEMORY(g->err);
    const mode_t type = listed_type == DT_REG ? S_IFREG : gp_path_type(path);
    const bool ours = is_ours(g, path, type);
    if (!ours && !(type == S_IFDIR && g->job->recursive))
        return add_found(g, path, root, type);
    const int rc = ours ? GP_OK : add_folder(g, path, root, folder);
    free(path);
    return rc;
}

static int add_folder(discovery *g, const char *path, size_t root, const ancestor *parent) {
    ancestor own = {.parent = parent};
    DIR *folder = stat(path, &own.status) == 0 ? opendir(path) : NULL;
    if (!folder || is_among(parent, &own.status)) {
        /* As a file, one that cannot be opened fails by itself with the system's reason. */
        const int rc = settle(g, add_item(g, strdup(path), parent ? root : 0, 0),
                              folder ? "a link to a folder that holds it" : NULL);
        if (folder)
            closedir(folder);
        return rc;
    }
    int rc = GP_OK;
    for (const struct dirent *entry; rc == GP_OK && (errno = 0, entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            rc = add_entry(g, gp_path_join(path, entry->d_name), entry->d_type, root, &own);
    }
    if (rc == GP_OK && errno)
        rc = GP_FAIL(g->err, GP_ESYSTEM, "cannot list %s: %s", path, strerror(errno));
    closedir(folder);
    return rc;
}
// NOLINTEND(misc-no-recursion)

static int add_tree(discovery *g, const char *path, bool keeps_path) {
    const size_t first = g->listing->count;
    const int rc =
        add_folder(g, path, keeps_path ? 0 : strlen(path) + (*gp_path_name(path) != '\0'), NULL);
    if (g->listing->count > first)
        qsort(g->listing->items + first, g->listing->count - first, sizeof(gp_item), gp_item_order);
    for (size_t i = first; i < g->listing->count; i++)
        g->listing->items[i].below_input = !keeps_path;
    g->listing->several = true;
    return rc;
}

typedef struct archive {
    discovery *g;
    const char *path;
    void *members; /* a tree of gp_file_id, whose names and indices are those of their items */
} archive;

static char *member_label(const archive *a, const char *name) {
    char *below = gp_path_confine(name);
    char *label = below ? gp_path_join(a->path, below) : NULL;
    free(below);
    return label;
}

static gp_item *find_member(const archive *a, const char *label) {
    gp_file_id *const *found = label ? (gp_file_id *const *)tfind(&(gp_file_id){.name = label},
                                                                  &a->members, gp_file_id_order)
                                     : NULL;
    return found ? &a->g->listing->items[(*found)->index] : NULL;
}

/* As in unpacking, a later member of the same name replaces an earlier one. */
static int note_member(archive *a, gp_item *item, gp_error *err) {
    const gp_listing *listing = a->g->listing;
    gp_file_id *id = malloc(sizeof *id);
    if (id)
        *id = (gp_file_id){.name = item->input, .index = listing->count - 1};
    gp_file_id *const *entry =
        id ? (gp_file_id *const *)tsearch(id, &a->members, gp_file_id_order) : NULL;
    if (entry && *entry == id)
        return GP_OK;
    free(id);
    if (!entry)
        return GP_FAIL_MEMORY(err);
    gp_item *old = item - (listing->count - 1 - (*entry)->index);
    (*entry)->index = listing->count - 1;
    old->special = true;
    return settle(a->g, old, "replaced by a later member of the same name");
}

static int add_member(void *context, const gp_tar_member *member, gp_error *err) {
    archive *a = context;
    discovery *g = a->g;
    char *target = member->link ? member_label(a, member->link) : NULL;
    const gp_item *original = find_member(a, target);
    const gp_file_part part = original ? original->part : member->part;
    const gp_format *guess = original ? original->guess : NULL;
    free(target);
    g->member = member;
    const mode_t type = part.container ? S_IFREG : S_IFLNK;
    gp_item *item = add_item(g, member_label(a, member->name), strlen(a->path) + 1, type);
    const int rc = settle_found(g, item, type);
    g->member = NULL;
    if (!item)
        return rc;
    item->part = part;
    item->below_input = true;
    if (guess && !item->guess && !gp_path_extension(item->input)) {
        item->guess = guess;
        settle(g, item, NULL);
    }
    return note_member(a, item, err);
}

static int add_archive(discovery *g, const char *path) {
    archive a = {g, .path = path};
    const int rc = gp_tar_list(path, &g->listing->containers, add_member, &a, g->err);
    tdestroy(a.members, free);
    g->listing->several = true;
    if (rc < 0)
        gp_error_prefix(g->err, "%s", gp_path_input_label(path));
    return rc;
}

static bool is_archive(const discovery *g, const char *path, mode_t type) {
    return type != S_IFDIR && (g->job->in_format == &gp_format_tar || gp_path_is_tar(path));
}

static size_t folder_length(const char *path) {
    return (size_t)(gp_path_name(path) - path);
}

/* Several outputs may each read a file, which a pipe would not allow. */
static int add_named(discovery *g, char *path, mode_t type) {
    gp_item *item = add_item(g, path, folder_length(path), type);
    int rc = settle(g, item, NULL);
    if (rc == GP_OK && item->special && g->job->also) {
        if ((rc = gp_keep_copy(item->input, &g->listing->containers, &item->part, g->err)) < 0)
            gp_error_prefix(g->err, "%s", gp_path_input_label(item->input));
        item->special = false;
    }
    return rc;
}

static int add_path(discovery *g, char *path) {
    gp_file_order_await(g->listing->order, path, GP_READS);
    const mode_t type = gp_path_type(path);
    if (type != S_IFDIR && !is_archive(g, path, type))
        return add_named(g, path, type);
    const int rc = type == S_IFDIR ? add_tree(g, path, false) : add_archive(g, path);
    free(path);
    return rc;
}

/* After a folder or an archive, an array's name is for each of its files that has arrays. */
static int add_argument(discovery *g, const char *argument) {
    const char *array;
    g->raw = g->job->raw;
    char *path = gp_split_argument(argument, &g->raw, &array);
    const size_t first = g->listing->count;
    const int rc = path ? add_path(g, path) : GP_FAIL_MEMORY(g->err);
    for (size_t i = first; array && i < g->listing->count; i++) {
        gp_item *item = &g->listing->items[i];
        if (!item->below_input || (item->guess && item->guess->has_arrays))
            item->part.array = array;
        else if (!item->ignored)
            settle(g, item, "it has no named arrays");
    }
    return rc;
}

/* A list may be all that `find` found. But a missing file is an error, and so is any that would
 * leave a stack a row short. */
static int add_listed(void *context, char *name) {
    discovery *g = context;
    const char *path = strcmp(name, "-") == 0 ? "./-" : name;
    mode_t type = gp_path_type(path);
    if (!type && path == name && strcmp(gp_text_trim(name), "-") != 0) /* blanks round a name */
        type = gp_path_type(path = gp_text_trim(name));
    if (type == S_IFDIR && g->job->recursive)
        return add_tree(g, path, *path != '/');
    if (gp_temporary_is_name(gp_path_name(path)))
        return GP_OK;
    if (type && is_archive(g, path, type))
        return add_archive(g, path);
    const size_t root = *path == '/' ? folder_length(path) : 0;
    if (!type || (g->job->stack && type != S_IFDIR))
        return settle(g, add_item(g, strdup(path), root, type), NULL);
    return add_found(g, strdup(path), root, type);
}

/* Where NULs do not separate names, they may follow every letter. The list is then refused before
 * "." or "/" is taken for a folder to go through. */
static int check_letter(void *context, char *name) {
    if (name[1] || (*name != '/' && gp_path_type(*name == '-' ? "./-" : name)))
        return GP_OK;
    return GP_FAIL(((discovery *)context)->err, GP_EDATA,
                   "it has a name of one letter that is not in this folder; " GP_NAMES_HINT);
}

static int read_list(discovery *g, const char *path) {
    gp_file_order_await_all(g->listing->order);
    gp_file file = {0};
    int rc = gp_file_open(&file, path, g->err);
    g->raw = g->job->raw;
    if (rc == GP_OK && (rc = gp_file_load_text(&file, g->err)) == GP_OK && file.loaded &&
        memchr(file.bytes, '\0', file.loaded))
        rc = gp_text_names(file.bytes, file.loaded, check_letter, g, g->err);
    if (rc == GP_OK && file.loaded)
        rc = gp_text_names(file.bytes, file.loaded, add_listed, g, g->err);
    gp_file_close(&file);
    return gp_error_context(g->err, rc, "--files-from", path);
}

int gp_discover_inputs(gp_listing *listing, const gp_job *job, gp_error *err) {
    discovery g = {listing, job, .err = err};
    listing->several = job->input_count > 1 || job->files_from;
    if (job->ops.call_count && gp_call_makes_input(job->ops.calls)) {
        const gp_op *op = job->ops.calls->op;
        gp_item *item = add_item(&g, strdup(op->making_option), 0, 0);
        if (item) {
            item->guess = &gp_format_npy;
            item->relative = op->made_name;
        }
        return settle(&g, item, NULL);
    }
    int rc = GP_OK;
    for (int i = 0; i < job->input_count && rc == GP_OK; i++)
        rc = add_argument(&g, job->inputs[i]);
    return rc == GP_OK && job->files_from ? read_list(&g, job->files_from) : rc;
}

int gp_copy_inputs(gp_listing *listing, const gp_listing *from, gp_error *err) {
    listing->several = from->several;
    if (!(listing->items = calloc(from->count + 1, sizeof *listing->items)))
        return GP_FAIL_MEMORY(err);
    for (const gp_item *own = from->items; own < from->items + from->count; own++) {
        gp_item *item = &listing->items[listing->count++];
        *item = *own;
        item->raw = own->raw ? malloc(sizeof *item->raw) : NULL;
        if (!(item->input = strdup(own->input)) || (own->raw && !item->raw))
            return GP_FAIL_MEMORY(err);
        if (own->raw)
            *item->raw = *own->raw;
    }
    return GP_OK;
}
