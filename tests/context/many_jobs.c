/* Runs commands round after round in one context, and prints after each round what the process
 * holds: bytes of heap, open descriptors and threads. tests/cli/batch/test_context.py drives it.
 *
 * Usage: many-jobs ROUNDS COMMAND [-- COMMAND]... Exits with the last status that is not 0. */
#include "cli/commands/run.h"
#include "cli/signals.h"

#include <dirent.h>
#include <malloc.h>
#include <stdlib.h>

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    int count = 0;
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return EXIT_FAILURE;
    gp_prepare_process();
    for (int i = 2; i < argc; i++)
        argv[i] = strcmp(argv[i], "--") == 0 ? NULL : argv[i];
    gp_context *context = NULL;
    int status = 0;
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        for (int i = 2; i < argc; i++) {
            const int own = i == 2 || !argv[i - 1] ? gp_run_operations(argv + i, &context) : 0;
            status = own ? own : status;
        }
        const struct mallinfo2 heap = mallinfo2();
        printf("%zu %d %d\n", heap.uordblks + heap.hblkhd, count_entries("/proc/self/fd"),
               count_entries("/proc/self/task"));
    }
    gp_context_close(context);
    return status;
}
