#include "src/batch/inputs/resume.h"

#include "src/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct tally {
    int64_t done, written, left;
} tally;

static bool is_left(const gp_listing *listing, const gp_progress *done, size_t i) {
    return gp_item_is_to_do(&listing->items[i]) && done[i] == GP_UNDONE;
}

static tally count_items(const gp_listing *listing, const gp_progress *done, bool only_replaced) {
    tally t = {0};
    for (size_t i = 0; i < listing->count; i++) {
        if (!only_replaced || listing->items[i].replaced == GP_REPLACED) {
            t.done += done[i] != GP_UNDONE;
            t.written += done[i] == GP_WRITTEN;
            t.left += is_left(listing, done, i);
        }
    }
    return t;
}

/* Lists the items that are left, and that are or are not to be replaced. Their paths are absolute,
 * so that the list serves in any folder. Leaves errno set on failure. */
static bool write_list(FILE *file, const gp_listing *listing, const gp_progress *done,
                       bool replaced) {
    char *folder = getcwd(NULL, 0);
    char ending = folder && strpbrk(folder, "\r\n") ? '\0' : '\n';
    for (size_t i = 0; i < listing->count; i++) {
        if (strpbrk(listing->items[i].input, "\r\n"))
            ending = '\0';
    }
    for (size_t i = 0; i < listing->count; i++) {
        const gp_item *item = &listing->items[i];
        const bool relative = folder && *item->input != '/';
        if (is_left(listing, done, i) && (item->replaced == GP_REPLACED) == replaced)
            fprintf(file, "%s%s%s%c", relative ? folder : "", relative ? "/" : "", item->input,
                    ending);
    }
    free(folder);
    const bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

/* Appends `sentence` and the name of a new list to the advice. */
static void add_list(gp_error *advice, const char *sentence, const gp_listing *listing,
                     const gp_progress *done, bool replaced) {
    const gp_error before = *advice;
    char *path = gp_path_join(gp_scratch_folder(), "gpuproc-remaining-XXXXXX.txt");
    const int fd = path ? mkostemps(path, (int)strlen(".txt"), O_CLOEXEC) : -1;
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (file && write_list(file, listing, done, replaced)) {
        gp_error_set(advice, "%s; %s %s", before.message, sentence, path);
    } else {
        gp_error_set(advice, "%s; the others cannot be listed in %s: %s", before.message,
                     gp_scratch_folder(), strerror(errno));
        if (fd >= 0)
            unlink(path);
    }
    free(path);
}

bool gp_resume_in_place(const gp_listing *listing, const gp_progress *done, bool failed,
                        gp_error *advice) {
    const tally replaced = count_items(listing, done, true);
    const int64_t others = count_items(listing, done, false).left - replaced.left;
    if (!replaced.written || !(replaced.left || others))
        return false;
    gp_error_set(advice, "running the same command again would change %" PRId64 " file%s twice",
                 replaced.written, replaced.written == 1 ? "" : "s");
    if (others)
        add_list(advice, "the inputs that still lack an output under another name are listed in",
                 listing, done, false);
    if (replaced.left)
        add_list(advice,
                 failed
                     ? "once the errors above are dealt with, leave out the inputs, -o and any "
                       "--shard, and give --files-from"
                     : "to go on, leave out the inputs, -o and any --shard, and give --files-from",
                 listing, done, true);
    return true;
}

void gp_resume_interrupted(const gp_job *job, const gp_listing *listing, const gp_progress *done,
                           gp_error *advice) {
    const tally all = count_items(listing, done, false);
    if (!gp_resume_in_place(listing, done, false, advice)) {
        /* An earlier run's output would be taken for this one's. */
        bool may_skip = all.done && !job->in_place;
        for (size_t i = 0; may_skip && i < listing->count; i++)
            may_skip = !is_left(listing, done, i) || !gp_path_type(listing->items[i].output);
        gp_error_set(advice, "%s",
                     !all.left  ? "nothing is left to do"
                     : may_skip ? "to go on, run the same command with --skip-existing"
                                : "to go on, run the same command again");
    }
    const gp_error how = *advice;
    gp_error_set(advice, "interrupted with %" PRId64 " of %" PRId64 " files done; %s", all.done,
                 all.done + all.left, how.message);
}
