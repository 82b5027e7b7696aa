#include "src/io/tar_writer.h"

#include "kernels/base/budget.h"
#include "src/core/path.h"
#include "src/formats/archive/library.h"
#include "src/io/file.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_HELD = 256 << 20, LEAST_HELD = 1 << 20, WORTH_WAKING = 256 << 10, CHUNK = 64 << 10 };

struct gp_tar_entry {
    gp_tar_entry *next;
    const char *name;
    char *bytes;
    size_t size;
    int scratch; /* a descriptor of the file that stands in for those two, or -1 */
};

typedef struct entry_list {
    gp_tar_entry *first, *last;
    int64_t bytes;
} entry_list;

struct gp_tar_writer {
    const char *path;
    gp_atomic_file output;
    struct archive *archive;

    const char *sample_name; /* of any member of the sample that is being gathered */
    entry_list sample;
    bool sample_failed;

    pthread_t thread;
    bool started;
    int status; /* These two are the thread's until it is joined. */
    gp_error error;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    entry_list waiting;
    bool closing;
};

size_t gp_tar_key_length(const char *name) {
    const char *own = gp_path_name(name);
    return (size_t)(own - name) + strcspn(own, ".");
}

int64_t gp_tar_most_held(void) {
    return gp_clamp(gp_memory_cap() ? gp_memory_cap() / 16 : MOST_HELD, LEAST_HELD, MOST_HELD);
}

int gp_tar_entry_open(gp_tar_entry **entry, const char *name, int64_t bytes, FILE **stream,
                      gp_error *err) {
    gp_tar_entry *own = *entry = malloc(sizeof *own);
    if (!own)
        return GP_FAIL_MEMORY(err);
    *own = (gp_tar_entry){.name = name, .scratch = -1};
    if (bytes <= gp_tar_most_held() / 4)
        return (*stream = open_memstream(&own->bytes, &own->size)) ? GP_OK : GP_FAIL_MEMORY(err);
    if ((*stream = gp_scratch_open()) && (own->scratch = dup(fileno(*stream))) >= 0)
        return GP_OK;
    return GP_FAIL(err, GP_ESYSTEM, "cannot write it by way of %s: %s", gp_scratch_folder(),
                   strerror(errno));
}

/* Scratch files count too, as there are only so many descriptors. */
int64_t gp_tar_entry_bytes(const gp_tar_entry *entry) {
    return !entry ? 0 : entry->scratch >= 0 ? gp_tar_most_held() / 32 : (int64_t)entry->size;
}

void gp_tar_entry_free(gp_tar_entry *entry) {
    if (!entry)
        return;
    if (entry->scratch >= 0)
        close(entry->scratch);
    free(entry->bytes);
    free(entry);
}

static void join_lists(entry_list *list, entry_list more) {
    if (!more.first)
        return;
    *(list->first ? &list->last->next : &list->first) = more.first;
    list->last = more.last;
    list->bytes += more.bytes;
}

static void free_entries(gp_tar_entry *entry) {
    for (gp_tar_entry *next; entry; entry = next) {
        next = entry->next;
        gp_tar_entry_free(entry);
    }
}

static int put(gp_tar_writer *writer, const void *bytes, int64_t count) {
    if (count >= 0 &&
        gp_libarchive.archive_write_data(writer->archive, bytes, (size_t)count) == count)
        return GP_OK;
    return GP_FAIL_SYSTEM(&writer->error);
}

static int write_entry(gp_tar_writer *writer, const gp_tar_entry *entry) {
    const int64_t size =
        entry->scratch < 0 ? (int64_t)entry->size : lseek(entry->scratch, 0, SEEK_END);
    int rc = gp_archive_start_member(writer->archive, entry->name, size, &writer->error);
    if (rc < 0 || entry->scratch < 0)
        return rc < 0 ? rc : put(writer, entry->bytes, size);
    char chunk[CHUNK];
    for (int64_t at = 0; at < size && rc == GP_OK; at += CHUNK)
        rc = put(writer, chunk, pread(entry->scratch, chunk, CHUNK, at));
    return rc;
}

static void *write_entries(void *opaque) {
    gp_tar_writer *writer = opaque;
    for (bool last = false; !last;) {
        pthread_mutex_lock(&writer->lock);
        while (writer->waiting.bytes < WORTH_WAKING && !writer->closing)
            pthread_cond_wait(&writer->changed, &writer->lock);
        gp_tar_entry *taken = writer->waiting.first;
        writer->waiting = (entry_list){0};
        last = writer->closing;
        pthread_cond_broadcast(&writer->changed);
        pthread_mutex_unlock(&writer->lock);
        for (const gp_tar_entry *entry = taken; entry && writer->status == GP_OK;
             entry = entry->next)
            writer->status = write_entry(writer, entry);
        free_entries(taken);
    }
    return NULL;
}

static void end_sample(gp_tar_writer *writer, bool closing) {
    if (writer->sample_failed) {
        free_entries(writer->sample.first);
        writer->sample = (entry_list){0};
    }
    pthread_mutex_lock(&writer->lock);
    while (writer->waiting.bytes > gp_tar_most_held())
        pthread_cond_wait(&writer->changed, &writer->lock);
    join_lists(&writer->waiting, writer->sample);
    writer->closing = closing;
    if (closing || writer->waiting.bytes >= WORTH_WAKING)
        pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    writer->sample = (entry_list){0};
    writer->sample_failed = false;
}

static void move_to(gp_tar_writer *writer, const char *name) {
    if (writer->sample_name && strncmp(name, writer->sample_name, gp_tar_key_length(name) + 1) != 0)
        end_sample(writer, false);
    writer->sample_name = name;
}

void gp_tar_writer_add(gp_tar_writer *writer, gp_tar_entry *entry) {
    move_to(writer, entry->name);
    join_lists(&writer->sample, (entry_list){entry, entry, gp_tar_entry_bytes(entry)});
}

void gp_tar_writer_drop(gp_tar_writer *writer, const char *name) {
    move_to(writer, name);
    writer->sample_failed = true;
}

/* GNU's form takes a name of any length as plain bytes. */
static int start(gp_tar_writer *writer, gp_error *err) {
    const struct gp_archive_calls *la = &gp_libarchive;
    if (!(writer->archive = la->archive_write_new()) ||
        la->archive_write_set_format_gnutar(writer->archive) != ARCHIVE_OK ||
        la->archive_write_set_bytes_per_block(writer->archive, 0) != ARCHIVE_OK ||
        la->archive_write_open_FILE(writer->archive, writer->output.file) != ARCHIVE_OK)
        return GP_FAIL_MEMORY(err);
    writer->started = pthread_create(&writer->thread, NULL, write_entries, writer) == 0;
    return writer->started ? GP_OK : GP_FAIL(err, GP_ESYSTEM, "the system refused a thread");
}

int gp_tar_writer_open(gp_tar_writer **writer, const char *path, gp_replacing replacing,
                       gp_error *err) {
    gp_tar_writer *own = *writer = malloc(sizeof *own);
    if (!own)
        return GP_FAIL_MEMORY(err);
    *own = (gp_tar_writer){path,
                           {.replacing = replacing},
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER};
    int rc = gp_archive_load(err);
    if (rc == GP_OK && (rc = gp_atomic_file_open(&own->output, path, err)) == GP_OK)
        rc = start(own, err);
    return gp_error_context(err, rc, "cannot write", path);
}

int gp_tar_writer_close(gp_tar_writer *writer, gp_commit *commit, int status, gp_error *err) {
    if (!writer)
        return status;
    if (writer->started) {
        end_sample(writer, true);
        pthread_join(writer->thread, NULL);
    }
    if (status == GP_OK && writer->status < 0)
        status = GP_FAIL(err, writer->status, "cannot write %s: %s", writer->path,
                         writer->error.message);
    if (writer->archive) {
        if (status < 0) /* What a pipe has been given must then not look like a whole archive. */
            gp_libarchive.archive_write_fail(writer->archive);
        gp_libarchive.archive_write_close(writer->archive);
        gp_libarchive.archive_write_free(writer->archive);
    }
    status = gp_commit_add(commit, &writer->output, writer->path, status, err);
    free(writer);
    return status;
}
