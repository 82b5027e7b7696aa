/* Tables of numbers as people type them, and as spreadsheets, R and pandas save them. A text that
 * could mean two things is refused. */
#ifndef GP_CORE_TABLE_H
#define GP_CORE_TABLE_H

#include "kernels/base/buffer.h"

#include <stddef.h>

enum {
    GP_TABLE_INLINE = 1, /* semicolons end rows too, and there are no titles */
    GP_TABLE_FINITE = 2, /* every value must be a finite float32 */
};

typedef struct gp_table {
    int64_t rows, columns; /* at least 1 */
    bool has_words;        /* titles, or names of columns or rows, which were left out */
} gp_table;

/* Reads UTF-8, and puts the rows in `values` as float64. A failure names the line. */
int gp_table_parse(const char *bytes, size_t size, int flags, gp_table *table, gp_buffer *values,
                   gp_error *err);

#endif
