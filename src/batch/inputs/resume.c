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

/* `path` is a template for mkstemps. Leaves errno set on failure. */
static bool write_list(char *path, const gp_listing *listing, const gp_progress *done) {
    const int fd = mkostemps(path, (int)strlen(".txt"), O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file)
        return false;
    char ending = '\n';
    for (size_t i = 0; i < listing->count; i++) {
        if (strpbrk(listing->items[i].input, "\r\n"))
            ending = '\0';
    }
    for (size_t i = 0; i < listing->count; i++) {
        if (is_left(listing, done, i) && listing->items[i].replaced == GP_REPLACED)
            fprintf(file, "%s%c", listing->items[i].input, ending);
    }
    const bool written = !ferror(file);
    if (fclose(file) == 0 && written)
        return true;
    unlink(path);
    return false;
}

bool gp_resume_in_place(const gp_listing *listing, const gp_progress *done, gp_error *advice) {
    const tally replaced = count_items(listing, done, true);
    const int64_t others = count_items(listing, done, false).left - replaced.left;
    if (!replaced.written || !(replaced.left || others))
        return false;
    char *path = gp_path_join(gp_scratch_folder(), "gpuproc-remaining-XXXXXX.txt");
    if (!replaced.left)
        gp_error_set(advice, "name only the files that have no output yet");
    else if (path && write_list(path, listing, done))
        gp_error_set(advice,
                     "to go on with the other %" PRId64
                     ", leave out the inputs, -o and any --shard, and give --files-from %s%s",
                     replaced.left, path,
                     others ? " (it lacks inputs whose outputs go to other names)" : "");
    else
        gp_error_set(advice, "the others cannot be listed in %s: %s", gp_scratch_folder(),
                     strerror(errno));
    free(path);
    gp_error_prefix(advice, "running the same command again would change %" PRId64 " file%s twice",
                    replaced.written, replaced.written == 1 ? "" : "s");
    return true;
}

void gp_resume_interrupted(const gp_job *job, const gp_listing *listing, const gp_progress *done,
                           gp_error *advice) {
    const tally all = count_items(listing, done, false);
    if (!gp_resume_in_place(listing, done, advice)) {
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
