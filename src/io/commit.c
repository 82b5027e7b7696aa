#include "src/io/commit.h"

#include "src/core/path.h"
#include "src/io/file.h"
#include "src/io/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

int gp_commit_add(gp_commit *commit, gp_atomic_file *output, const char *name, int status,
                  gp_error *err) {
    if (!output->file)
        return status;
    const int rc = gp_atomic_file_finish(output, status, err);
    commit->names[commit->count] = name;
    commit->outputs[commit->count++] = *output;
    commit->main_count += commit->count == 1;
    *output = (gp_atomic_file){0};
    return status < 0 ? status : gp_error_context(err, rc, "cannot write", name);
}

/* Copies all but the last `omitted` bytes of a file. Leaves errno set on failure. */
static bool copy_file(int to, const char *path, off_t omitted) {
    const int from = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (from < 0)
        return false;
    bool copied = fstat(from, &status) == 0;
    for (off_t at = 0; copied && at < status.st_size - omitted;)
        copied = sendfile(to, from, &at, (size_t)(status.st_size - omitted - at)) > 0;
    close(from);
    return copied;
}

/* Gives the new data a second name beside the header, by a copy where there are no hard links. */
static bool make_interim_data(gp_commit *commit, const char *header_name,
                              const gp_atomic_file *data) {
    if (!(commit->interim_data = gp_temporary_name(header_name, true)))
        return false;
    gp_interrupt_defer();
    const bool linked = link(data->temporary->path, commit->interim_data->path) == 0;
    gp_interrupt_allow();
    if (linked)
        return true;
    const int fd = gp_temporary_create(commit->interim_data, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return false;
    const bool copied = copy_file(fd, data->temporary->path, 0) && fsync(fd) == 0;
    return close(fd) == 0 && copied;
}

/* No call renames two files at once. So the old header is first replaced by one that names the new
 * data under an interim name, and after that neither of the other renames changes what is read. */
static int add_interim_header(gp_commit *commit, const gp_atomic_file *header,
                              const char *header_name, const gp_atomic_file *data,
                              const char *data_name, gp_error *err) {
    gp_atomic_file interim = {.replacing = header->replacing};
    int rc = gp_atomic_file_open(&interim, header_name, err);
    if (rc == GP_OK && make_interim_data(commit, header_name, data) &&
        copy_file(fileno(interim.file), header->temporary->path,
                  (off_t)strlen(gp_path_name(data_name)) + 1))
        fprintf(interim.file, "%s\n", gp_path_name(commit->interim_data->path));
    else if (rc == GP_OK)
        rc = GP_FAIL_SYSTEM(err);
    return gp_commit_add(commit, &interim, header_name,
                         gp_error_context(err, rc, "cannot write", header_name), err);
}

int gp_commit_add_pair(gp_commit *commit, gp_atomic_file *header, const char *header_name,
                       gp_atomic_file *data, const char *data_name, int status, gp_error *err) {
    if (status == GP_OK && header->replaces && data->temporary) {
        status = gp_atomic_file_flush(data, gp_atomic_file_flush(header, status, err), err);
        status = status < 0 ? gp_error_context(err, status, "cannot write", header_name)
                            : add_interim_header(commit, header, header_name, data, data_name, err);
    }
    status = gp_commit_add(commit, data, data_name, status, err);
    status = gp_commit_add(commit, header, header_name, status, err);
    commit->main_count = commit->count;
    return status;
}

bool gp_commit_changes_nothing(const gp_commit *commit) {
    gp_file new = {0};
    gp_file old = {0};
    gp_error ignored;
    bool same = commit->count > 0;
    for (int i = commit->interim_data != NULL; same && i < commit->count; i++) {
        const gp_atomic_file *output = &commit->outputs[i];
        same = output->replaces && gp_file_open(&new, output->temporary->path, &ignored) == GP_OK &&
               gp_file_open(&old, output->path, &ignored) == GP_OK &&
               gp_file_has_same_bytes(&new, &old);
    }
    gp_file_close(&new);
    gp_file_close(&old);
    return same;
}

/* Keeps a crash from putting a later rename on the disk without this one. */
static void sync_folder(const char *path) {
    char *folder = gp_path_beside(path, ".");
    const int fd = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
    free(folder);
}

/* A change to one name, and how to undo it. */
typedef struct change {
    const char *path;
    gp_temporary *old; /* the file that had the name, or NULL */
    bool was_free;
} change;

/* Takes away the old file that the output is to replace. */
static bool move_aside(const gp_atomic_file *output, change *made) {
    *made = (change){output->path, gp_temporary_name(output->path, false), false};
    if (made->old && rename(output->path, made->old->path) == 0)
        return true;
    gp_temporary_remove(&made->old);
    return false;
}

static bool rename_undoably(gp_atomic_file *output, change *made) {
    *made = (change){output->path, gp_temporary_name(output->path, false), false};
    if (!made->old || link(output->path, made->old->path) != 0) {
        made->was_free = errno == ENOENT;
        gp_temporary_keep(&made->old);
    }
    if (!gp_atomic_file_rename(output)) {
        gp_temporary_remove(&made->old);
        return false;
    }
    if (output->replacing.original)
        sync_folder(output->path);
    return true;
}

static bool undo(const change *made) {
    return made->old ? rename(made->old->path, made->path) == 0
                     : made->was_free && unlink(made->path) == 0;
}

static int rename_all(gp_commit *commit, gp_error *err) {
    change changes[2 * GP_MAX_COMMITTED];
    int count = 0;
    int failed = -1;
    for (int i = commit->main_count; i < commit->count; i++) {
        if (commit->outputs[i].replaces && move_aside(&commit->outputs[i], &changes[count]))
            count++;
    }
    for (int i = 0; i < commit->count && failed < 0; i++) {
        if (!commit->outputs[i].temporary)
            continue;
        if (rename_undoably(&commit->outputs[i], &changes[count]))
            count++;
        else
            failed = i;
    }
    const int cause = errno;
    bool undone = true;
    while (count-- > 0) {
        undone = undone && (failed < 0 || undo(&changes[count]));
        gp_temporary_remove(&changes[count].old);
    }
    if (!undone) /* The header may be the one that names it. */
        gp_temporary_keep(&commit->interim_data);
    if (failed < 0)
        return GP_OK;
    return GP_FAIL(err, GP_ESYSTEM, "cannot write %s: %s%s", commit->names[failed], strerror(cause),
                   undone ? "" : "; some files that go with it are already replaced");
}

int gp_commit_close(gp_commit *commit, int status, gp_error *err) {
    gp_interrupt_defer();
    if (status == GP_OK && commit->count > 1)
        status = rename_all(commit, err);
    for (int i = 0; i < commit->count; i++) {
        const int rc = gp_atomic_file_close(&commit->outputs[i], status, err);
        status = status < 0 ? status : gp_error_context(err, rc, "cannot write", commit->names[i]);
    }
    gp_temporary_remove(&commit->interim_data);
    gp_interrupt_allow();
    commit->count = commit->main_count = 0;
    return status;
}
