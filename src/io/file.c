#include "src/io/file.h"

#include "kernels/base/budget.h"
#include "kernels/base/pool.h"
#include "kernels/base/size.h"
#include "src/core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CHUNK = 64 << 10,
    PIPE_BYTES = 1 << 20,
    WORTH_MAPPING = 4 << 20,
    WORTH_MAPPING_ALONE = 256 << 10,
    PART_BYTES = 1 << 20,
    MOST_READERS = 16
};

/* `now` is NULL if the file is gone. */
static int check_stamp(const gp_stamp *old, const struct stat *now, gp_error *err) {
    if (!old->size || (now && old->device == now->st_dev && old->inode == now->st_ino &&
                       old->size == now->st_size && old->modified.tv_sec == now->st_mtim.tv_sec &&
                       old->modified.tv_nsec == now->st_mtim.tv_nsec))
        return GP_OK;
    return GP_FAIL(err, GP_EDATA, "it changed while it was being read");
}

int gp_stamp_check(const gp_stamp *stamp, const char *path, gp_error *err) {
    struct stat status;
    return check_stamp(stamp, stat(path, &status) == 0 ? &status : NULL, err);
}

int gp_file_check_unchanged(const gp_file *file, gp_error *err) {
    struct stat status;
    if (!file->stamp.size)
        return GP_OK;
    const int rc = check_stamp(&file->stamp, fstat(file->fd, &status) == 0 ? &status : NULL, err);
    if (rc == GP_OK && file->mapping && file->mapping->failed)
        return GP_FAIL(err, GP_ESYSTEM, "%s", strerror(EIO));
    return rc;
}

int gp_file_open(gp_file *file, const char *path, gp_error *err) {
    gp_file_close(file);
    const int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return GP_FAIL_SYSTEM(err);
    *file = (gp_file){.open = true, .fd = fd, .size = -1};
    struct stat status;
    if (fstat(fd, &status) != 0)
        return GP_FAIL_SYSTEM(err);
    if (S_ISFIFO(status.st_mode))
        fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES); /* fewer switches between us and the writer */
    /* Files under /proc have content but no size. */
    file->seekable = S_ISREG(status.st_mode) && status.st_size > 0;
    if (file->seekable) {
        file->stamp = (gp_stamp){status.st_dev, status.st_ino, status.st_size, status.st_mtim};
        file->origin = gp_clamp(lseek(fd, 0, SEEK_CUR), 0, status.st_size);
        file->size = status.st_size - file->origin;
    }
    return GP_OK;
}

int gp_file_open_part(gp_file *file, const char *path, gp_file_part part, gp_error *err) {
    const gp_container *container = part.container;
    if (!container)
        return gp_file_open(file, path, err);
    gp_file_close(file);
    const int fd = container->scratch ? dup(fileno(container->scratch))
                                      : open(container->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return GP_FAIL_SYSTEM(err);
    *file = (gp_file){.size = gp_length(part.bytes),
                      .open = true,
                      .seekable = true,
                      .stamp = container->stamp,
                      .fd = fd,
                      .origin = part.bytes.begin};
    return GP_OK;
}

typedef struct shared_read {
    int fd;
    int64_t offset;
    char *out;
    atomic_bool fell_short;
} shared_read;

static void read_part(void *context, int64_t part, int worker) {
    shared_read *r = context;
    if (pread(r->fd, r->out + part * PART_BYTES, PART_BYTES, r->offset + part * PART_BYTES) !=
        PART_BYTES)
        r->fell_short = true;
}

/* One thread copies from the page cache at a fraction of the memory's rate. Returns the bytes that
 * were read, which are none if anything went wrong. */
static int64_t read_on_threads(const gp_file *file, int64_t offset, char *out, int64_t bytes) {
    const int64_t parts = file->seekable ? gp_min(bytes, file->size - offset) / PART_BYTES : 0;
    const int threads = (int)gp_min(gp_min(parts / 2, gp_limits_own_threads()), MOST_READERS);
    if (threads < 2)
        return 0;
    shared_read r = {file->fd, file->origin + offset, .out = out};
    gp_run_tasks(threads, parts, read_part, &r);
    return r.fell_short ? 0 : parts * PART_BYTES;
}

/* For a pipe, `offset` is its position. */
static int64_t read_fully(gp_file *file, int64_t offset, char *out, int64_t bytes, gp_error *err) {
    int64_t done = read_on_threads(file, offset, out, bytes);
    while (done < bytes && (file->size < 0 || offset + done < file->size)) {
        const size_t left =
            (size_t)((file->size < 0 ? bytes : gp_min(bytes, file->size - offset)) - done);
        const ssize_t count = file->seekable
                                  ? pread(file->fd, out + done, left, file->origin + offset + done)
                                  : read(file->fd, out + done, left);
        if (count > 0)
            done += count;
        else if (count == 0)
            file->size = offset + done;
        else if (errno != EINTR)
            return GP_FAIL_SYSTEM(err);
    }
    file->position = offset + done;
    return done;
}

int gp_file_load_head(gp_file *file, size_t bytes, gp_error *err) {
    if (bytes <= file->loaded || (int64_t)file->loaded == file->size)
        return GP_OK;
    const int rc = gp_memory_check((int64_t)bytes, err);
    if (rc < 0)
        return rc;
    char *larger = realloc(file->bytes, bytes);
    if (!larger)
        return GP_FAIL_MEMORY(err);
    file->bytes = larger;
    const int64_t count = read_fully(file, (int64_t)file->loaded, larger + file->loaded,
                                     (int64_t)(bytes - file->loaded), err);
    file->loaded += (size_t)gp_max(count, 0);
    return count < 0 ? (int)count : GP_OK;
}

static bool map_whole(gp_file *file, bool lazily) {
    /* Populating keeps the disk's time out of the kernels' figures. */
    if (!(file->mapping = gp_mapping_open(file->fd, (size_t)file->size, !lazily)))
        return false;
    free(file->bytes);
    file->bytes = file->mapping->bytes;
    file->loaded = (size_t)file->size;
    return true;
}

bool gp_file_map_large(gp_file *file) {
    /* A file that has several threads has few others beside it. */
    const int64_t least = gp_limits_own_threads() > 1 ? WORTH_MAPPING_ALONE : WORTH_MAPPING;
    return file->mapping ||
           (file->seekable && file->origin == 0 && file->size >= least && map_whole(file, true));
}

int gp_file_load(gp_file *file, bool lazily, gp_error *err) {
    int rc = gp_memory_cap() && !lazily ? gp_memory_check(file->size, err) : GP_OK;
    /* Threads that map and unmap many small files wait for each other. */
    if (rc == GP_OK && !lazily && file->seekable && file->size < WORTH_MAPPING)
        return gp_file_load_head(file, (size_t)file->size, err);
    if (rc < 0 || (int64_t)file->loaded == file->size ||
        (file->seekable && file->origin == 0 && map_whole(file, lazily)))
        return rc;
    if (file->seekable)
        return gp_file_load_head(file, (size_t)file->size, err);
    while (rc == GP_OK && (file->size < 0 || (int64_t)file->loaded < file->size))
        rc = gp_file_load_head(file, file->loaded + file->loaded / 2 + PIPE_BYTES, err);
    return rc;
}

void gp_file_unload(gp_file *file) {
    if (file->mapping)
        gp_mapping_close(file->mapping);
    else
        free(file->bytes);
    file->mapping = NULL;
    file->bytes = NULL;
    file->loaded = 0;
}

int gp_file_load_text(gp_file *file, gp_error *err) {
    int rc = gp_file_load(file, false, err);
    if (rc < 0 || !gp_text_is_utf16(file->bytes, file->loaded))
        return rc;
    size_t size = file->loaded;
    char *text;
    if ((rc = gp_text_from_utf16(file->bytes, &size, &text, err)) < 0)
        return rc;
    gp_file_unload(file);
    file->bytes = text;
    file->loaded = size;
    file->size = (int64_t)size;
    return GP_OK;
}

int gp_file_skip(gp_file *file, int64_t offset, gp_error *err) {
    char ignored[CHUNK];
    int64_t count = 0;
    while (count >= 0 && file->position < offset && file->size < 0)
        count =
            read_fully(file, file->position, ignored, gp_min(CHUNK, offset - file->position), err);
    return count < 0 ? (int)count : GP_OK;
}

int64_t gp_file_read(gp_file *file, int64_t offset, void *out, int64_t bytes, gp_error *err) {
    const int64_t held = gp_clamp((int64_t)file->loaded - offset, 0, bytes);
    if (held)
        memcpy(out, (const char *)file->bytes + offset, (size_t)held);
    if (held == bytes)
        return held;
    if (!file->seekable && offset + held < file->position)
        return GP_FAIL(err, GP_EDATA, "internal error: a pipe was read out of order");
    const int rc = file->seekable ? GP_OK : gp_file_skip(file, offset + held, err);
    const int64_t count =
        rc < 0 ? rc : read_fully(file, offset + held, (char *)out + held, bytes - held, err);
    return count < 0 ? count : held + count;
}

const char *gp_scratch_folder(void) {
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/tmp";
}

FILE *gp_scratch_open(void) {
    char *path;
    if (asprintf(&path, "%s/gpuproc-XXXXXX", gp_scratch_folder()) < 0)
        return NULL;
    const int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd < 0 ? NULL : fdopen(fd, "w+b");
}

int gp_file_copy(gp_file *file, FILE *to, gp_error *err) {
    char chunk[CHUNK];
    int64_t count = CHUNK;
    for (int64_t offset = 0; count == CHUNK && !ferror(to); offset += count) {
        if ((count = gp_file_read(file, offset, chunk, CHUNK, err)) > 0)
            fwrite(chunk, 1, (size_t)count, to);
    }
    return count < 0 ? (int)count : GP_OK;
}

int gp_file_spool(gp_file *file, gp_error *err) {
    if (file->size >= 0)
        return GP_OK;
    FILE *copy = gp_scratch_open();
    int rc = copy ? gp_file_copy(file, copy, err) : GP_OK;
    if (!copy || ferror(copy) || fflush(copy) != 0 || dup2(fileno(copy), file->fd) < 0)
        rc = GP_FAIL(err, GP_ESYSTEM, "cannot keep a copy in %s to count its rows: %s",
                     gp_scratch_folder(), strerror(errno));
    if (copy)
        fclose(copy);
    file->seekable = rc == GP_OK;
    return rc;
}

bool gp_file_has_same_bytes(gp_file *a, gp_file *b) {
    if (a->size != b->size || a->size < 0)
        return false;
    char chunks[2][CHUNK];
    gp_error ignored;
    for (int64_t offset = 0, size = a->size; offset < size; offset += CHUNK) {
        const int64_t count = gp_min(CHUNK, size - offset);
        if (gp_file_read(a, offset, chunks[0], count, &ignored) != count ||
            gp_file_read(b, offset, chunks[1], count, &ignored) != count ||
            memcmp(chunks[0], chunks[1], (size_t)count) != 0)
            return false;
    }
    return true;
}

void gp_file_close(gp_file *file) {
    gp_file_unload(file);
    if (file->open)
        close(file->fd);
    *file = (gp_file){0};
}
