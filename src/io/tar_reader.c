#include "src/io/tar_reader.h"

#include "src/formats/archive/library.h"
#include "src/formats/format.h"
#include "src/io/atomic_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

enum {
    TAR_BLOCK = 512,
    READ_BYTES = 4 << 10,
    CHUNK = 64 << 10,
    MOST_PIXEL_BYTES = 32,
    MOST_HEADER_BYTES = 1 << 20
};

bool gp_path_is_tar(const char *path) {
    static const char *const endings[] = {".tar",     ".tgz",    ".tar.gz",
                                          ".tar.bz2", ".tar.xz", ".tar.zst"};
    const size_t length = strlen(path);
    for (int i = 0; i < GP_COUNT(endings); i++) {
        if (length >= strlen(endings[i]) &&
            strcasecmp(path + length - strlen(endings[i]), endings[i]) == 0)
            return true;
    }
    return false;
}

static gp_container *add_container(gp_container **containers, const char *path) {
    gp_container *container = calloc(1, sizeof *container + strlen(path) + 1);
    if (container) {
        memcpy(container->path, path, strlen(path) + 1);
        container->next = *containers;
        *containers = container;
    }
    return container;
}

static int fail_scratch(gp_error *err) {
    return GP_FAIL(err, GP_ESYSTEM, "cannot keep a copy in %s: %s", gp_scratch_folder(),
                   strerror(errno));
}

/* Starts a part at the end of the list's one scratch file. */
static int start_copy(gp_container **containers, gp_file_part *part, gp_error *err) {
    gp_container *container = *containers;
    while (container && !container->scratch)
        container = container->next;
    if (!container &&
        (!(container = add_container(containers, "")) || !(container->scratch = gp_scratch_open())))
        return fail_scratch(err);
    *part = (gp_file_part){container, .bytes.begin = ftello(container->scratch)};
    return GP_OK;
}

static int end_copy(gp_file_part *part, int status, gp_error *err) {
    FILE *scratch = part->container->scratch;
    part->bytes.end = ftello(scratch);
    return ferror(scratch) || fflush(scratch) != 0 ? fail_scratch(err) : status;
}

int gp_keep_copy(const char *path, gp_container **containers, gp_file_part *part, gp_error *err) {
    gp_file file = {0};
    int rc = gp_file_open(&file, path, err);
    if (rc == GP_OK && (rc = start_copy(containers, part, err)) == GP_OK)
        rc = end_copy(part, gp_file_copy(&file, part->container->scratch, err), err);
    gp_file_close(&file);
    return rc;
}

typedef struct lister {
    struct archive *archive;
    gp_file file;
    gp_container **containers;
    const gp_container *own; /* NULL if the members do not lie in it as they are */
    double room;             /* for copies, or 0 before the first */
} lister;

static int fail_damaged(const lister *l, gp_error *err) {
    return gp_archive_fail(l->archive, GP_EDATA, "the tar archive is damaged or cut short", err);
}

/* A few bytes can claim to unpack to any size. */
static int check_size(lister *l, const char *name, int64_t size, gp_error *err) {
    const int64_t asked = gp_limits_current()->max_pixels;
    const double most =
        (double)(asked ? asked : GP_MAX_PIXELS) * MOST_PIXEL_BYTES + MOST_HEADER_BYTES;
    if ((double)size > most)
        return GP_FAIL(
            err, GP_EDATA,
            "%s unpacks to %" PRId64
            " bytes, more than any file within the limit on pixels; --max-pixels raises that",
            name, size);
    if (l->room == 0) {
        char *beside = gp_path_join(gp_scratch_folder(), "");
        l->room = beside ? gp_free_bytes(beside) * 7 / 8 : 1;
        free(beside);
    }
    if ((l->room -= (double)size) <= 0)
        return GP_FAIL(
            err, GP_ESYSTEM,
            "it unpacks to more than %s has room for; set TMPDIR, or decompress it to a plain .tar",
            gp_scratch_folder());
    return GP_OK;
}

static int unpack(lister *l, gp_tar_member *member, int64_t size, gp_error *err) {
    int rc = check_size(l, member->name, size, err);
    if (rc < 0 || (rc = start_copy(l->containers, &member->part, err)) < 0)
        return rc;
    FILE *scratch = member->part.container->scratch;
    char chunk[CHUNK];
    la_ssize_t count = 0;
    fwrite(member->head, 1, member->head_size, scratch);
    while (!ferror(scratch) &&
           (count = gp_libarchive.archive_read_data(l->archive, chunk, sizeof chunk)) > 0)
        fwrite(chunk, 1, (size_t)count, scratch);
    return end_copy(&member->part, count < 0 ? fail_damaged(l, err) : GP_OK, err);
}

static int find_bytes(lister *l, struct archive_entry *entry, gp_tar_member *member, uint8_t *head,
                      gp_error *err) {
    const int64_t offset = l->file.origin + gp_libarchive.archive_filter_bytes(l->archive, 0);
    const int64_t size = gp_libarchive.archive_entry_size(entry);
    const la_ssize_t count = gp_libarchive.archive_read_data(l->archive, head, GP_SNIFF_BYTES);
    if (count < 0 || size < 0)
        return fail_damaged(l, err);
    member->head_size = (size_t)count;
    if (!l->own || gp_libarchive.archive_entry_sparse_count(entry))
        return unpack(l, member, size, err);
    if (size > l->file.size - offset)
        return GP_FAIL(err, GP_EDATA, "the tar archive is cut short within %s", member->name);
    member->part = (gp_file_part){l->own, .bytes = {offset, offset + size}};
    return GP_OK;
}

/* A name that is not in the locale's encoding brings a warning, and keeps its bytes. */
static int visit_members(lister *l, gp_tar_visitor *visit, void *context, gp_error *err) {
    int rc = GP_OK;
    for (struct archive_entry *entry; rc == GP_OK;) {
        const int status = gp_libarchive.archive_read_next_header(l->archive, &entry);
        if (status == ARCHIVE_EOF)
            break;
        uint8_t head[GP_SNIFF_BYTES];
        gp_tar_member member = {.head = head};
        if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) ||
            !(member.name = gp_libarchive.archive_entry_pathname(entry)))
            return fail_damaged(l, err);
        member.link = gp_libarchive.archive_entry_hardlink(entry);
        const mode_t type = gp_libarchive.archive_entry_filetype(entry);
        if (type == AE_IFREG && !member.link)
            rc = find_bytes(l, entry, &member, head, err);
        if (rc == GP_OK && type != AE_IFDIR)
            rc = visit(context, &member, err);
    }
    return rc;
}

static int list(lister *l, const char *path, gp_tar_visitor *visit, void *context, gp_error *err) {
    const struct gp_archive_calls *la = &gp_libarchive;
    la->archive_read_support_format_tar(l->archive);
    la->archive_read_support_filter_gzip(l->archive);
    la->archive_read_support_filter_bzip2(l->archive);
    la->archive_read_support_filter_xz(l->archive);
    la->archive_read_support_filter_zstd(l->archive);
    if (la->archive_read_open_fd(l->archive, l->file.fd, l->file.seekable ? READ_BYTES : CHUNK) !=
        ARCHIVE_OK)
        return gp_archive_fail(l->archive, GP_EDATA, "not a tar archive", err);
    if (l->file.seekable && strcmp(path, "-") != 0 &&
        la->archive_filter_code(l->archive, 0) == ARCHIVE_FILTER_NONE) {
        gp_container *own = add_container(l->containers, path);
        if (!own)
            return GP_FAIL_MEMORY(err);
        own->stamp = l->file.stamp;
        l->own = own;
    }
    const int rc = visit_members(l, visit, context, err);
    /* The library takes the file's end for the archive's, where it falls between two members. */
    if (rc == GP_OK && la->archive_filter_bytes(l->archive, 0) <
                           la->archive_read_header_position(l->archive) + TAR_BLOCK)
        return GP_FAIL(err, GP_EDATA,
                       "the tar archive is cut short: it lacks the blocks that end one");
    return rc;
}

int gp_tar_list(const char *path, gp_container **containers, gp_tar_visitor *visit, void *context,
                gp_error *err) {
    lister l = {.containers = containers};
    int rc = gp_archive_load(err);
    if (rc == GP_OK && (rc = gp_file_open(&l.file, path, err)) == GP_OK) {
        l.archive = gp_libarchive.archive_read_new();
        rc = l.archive ? list(&l, path, visit, context, err) : GP_FAIL_MEMORY(err);
        gp_libarchive.archive_read_free(l.archive);
    }
    gp_file_close(&l.file);
    return rc;
}

void gp_containers_free(gp_container *containers) {
    for (gp_container *next; containers; containers = next) {
        next = containers->next;
        if (containers->scratch)
            fclose(containers->scratch);
        free(containers);
    }
}
