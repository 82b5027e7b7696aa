/* One line of a table: its cells, and whether they may be a title or a header. */
#ifndef GP_CORE_TABLE_ROW_H
#define GP_CORE_TABLE_ROW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct gp_row {
    char *text;      /* without its comment, outer blanks and padding */
    char separator;  /* ';', ',', '\t', or ' ' for any run of blanks */
    int64_t indent;  /* tabs before the text, if they are its separator */
    int64_t padding; /* empty cells after the text */
} gp_row;

/* Without its quotes and outer blanks. It is not terminated. */
typedef struct gp_cell {
    char *text;
    size_t length;
    bool quoted;
} gp_cell;

/* The row borrows the line, and changes it. */
gp_row gp_row_from_line(char *line);

/* Takes the cell at `*rest`, and moves that past it. The row ends where `**rest` is 0. */
gp_cell gp_row_take(char **rest, char separator);

int64_t gp_row_count(const gp_row *row, char separator);
bool gp_row_is_blank(const gp_row *row);

/* Whether its cells are 0, 1, 2 and so on, apart from an empty first one. */
bool gp_row_counts_columns(const gp_row *row);

/* Whether it has too many words to be a row of numbers with a mistake in it. */
bool gp_row_is_mostly_words(const gp_row *row);

/* Whether such a row could still be meant as one of a table that is so wide and so separated. */
bool gp_row_may_be_data(const gp_row *row, int64_t width, char separator);

bool gp_cell_number(gp_cell cell, double *value);

/* Whether it is one of these words, in either case. They end with NULL. */
bool gp_cell_is_among(gp_cell cell, const char *const *words);

#endif
