/* The commands of `batch`: lines that are read as they come, and the words of each. */
#ifndef GP_CLI_SCRIPT_H
#define GP_CLI_SCRIPT_H

#include "src/io/file.h"

/* Start from a zeroed struct. */
typedef struct gp_script {
    gp_file file;
    char *text;
    size_t begin, end, capacity; /* of what is not yet taken */
    bool ended, after_return;
    int64_t lines; /* that have been taken */
} gp_script;

enum { GP_SCRIPT_WAITS = 1, GP_SCRIPT_ENDED };

int gp_script_open(gp_script *script, const char *path, gp_error *err);

/* Gives the next line, which lasts until the next call. It waits for a pipe as `poll` does, and
 * returns GP_SCRIPT_WAITS if no whole line has come by then. */
int gp_script_next(gp_script *script, int wait_ms, const char **line, size_t *size, gp_error *err);

void gp_script_close(gp_script *script);

/* Splits a line that has a shell's quoting, or is a JSON array. `*words` ends with NULL, and is one
 * block to free, even after a failure. A blank line or a comment has no words. */
int gp_split_words(const char *line, size_t size, char ***words, gp_error *err);

#endif
