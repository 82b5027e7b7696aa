#include "src/core/table.h"

#include "kernels/base/size.h"
#include "src/core/table_row.h"
#include "src/core/text.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { QUOTED = 40 }; /* bytes of a cell in a message */

/* A place in the text, and the last row before it. */
typedef struct cursor {
    const char *next, *end;
    bool file;
    int64_t line; /* from 1; an inline text's rows count as lines */
    char *copy;   /* of that line, to free */
    gp_row row;
    int64_t empty_line; /* the first of only empty cells since the row before that, or 0 */
} cursor;

/* The line above the numbers. */
typedef struct header {
    int64_t cells;     /* 0 if there is none */
    bool empty_corner; /* its first cell is empty, as above the names of rows */
    bool numbered;     /* the others are 0, 1, 2 and so on, as pandas names columns by default */
} header;

typedef struct parser {
    cursor at;
    int flags;
    gp_table *table;
    double *values;
    int64_t room; /* in values */
    header header;

    /* Of the first row of numbers. */
    int64_t first_line, indent;
    bool labelled;       /* each row starts with its name */
    bool quoted_first;   /* only its first cell is in quotes */
    bool counts_columns; /* it is 0,1,2 and so on */

    /* Of the rows so far. */
    double first_label;
    bool counts_rows;                    /* their first cells count up from 0 or 1 */
    bool decimal_commas, decimal_points; /* some cell has one */
    bool all_fractions;                  /* every row is like "0,25" */
    bool later_integers;                 /* some cell below the first row is only digits */
} parser;

static const char *unit(const cursor *at) {
    return at->file ? "line" : "row";
}

static int fail_cell(const cursor *at, gp_cell cell, const char *cause, gp_error *err) {
    return GP_FAIL(err, GP_EDATA, "%s %" PRId64 ": '%.*s' %s", unit(at), at->line,
                   (int)gp_min((int64_t)cell.length, QUOTED), cell.text, cause);
}

static int fail_row(const cursor *at, const char *cause, gp_error *err) {
    return fail_cell(at, (gp_cell){at->row.text, strlen(at->row.text), false}, cause, err);
}

#define EMPTY_CELL "has an empty cell; write 0 there"
#define NOT_NUMBERS "is not a row of numbers; start a title with #"
#define DECIMAL_COMMAS                                                                             \
    "seems to have decimal commas, which are ambiguous; write decimals with a point, as in 0.25, " \
    "and use one kind of separator"

static bool ends_line(const cursor *at, char c) {
    return c == '\n' || c == '\r' || (c == ';' && !at->file);
}

/* Moves to the next row that is not blank. Returns whether there is one, or a failure. */
static int next_row(cursor *at, gp_error *err) {
    /* A line of tabs has cells only where tabs separate them. */
    const int64_t most_tabs = at->row.separator == '\t' ? at->row.indent : INT64_MAX;
    at->empty_line = 0;
    while (at->next < at->end) {
        const char *stop = at->next;
        while (stop < at->end && !ends_line(at, *stop))
            stop++;
        free(at->copy);
        if (!(at->copy = gp_text_copy(at->next, (size_t)(stop - at->next))))
            return GP_FAIL_MEMORY(err);
        at->next = stop + (stop < at->end) + GP_STARTS_WITH(stop, (size_t)(at->end - stop), "\r\n");
        at->line++;
        const bool only_blanks = !at->copy[strspn(at->copy, GP_BLANKS)];
        const gp_row row = at->row = gp_row_from_line(at->copy);
        if (!gp_row_is_blank(&row))
            return true;
        if (!at->empty_line && (only_blanks ? row.indent > most_tabs : row.padding || *row.text))
            at->empty_line = at->line;
    }
    return false;
}

static gp_cell first_cell(const gp_row *row) {
    return gp_row_take(&(char *){row->text}, row->separator);
}

static header header_of(const gp_row *row) {
    const bool corner = row->indent || first_cell(row).length == 0;
    return (header){gp_row_count(row, row->separator) + (row->indent > 0), corner,
                    corner && gp_row_counts_columns(row)};
}

static bool ends_with_number(const gp_row *row) {
    gp_cell cell = {0};
    for (char *rest = row->text; *rest;)
        cell = gp_row_take(&rest, row->separator);
    return cell.length && strspn(cell.text, "0123456789+-.,eE") >= cell.length;
}

/* Whether the row is to be skipped in looking for the first one of numbers. */
static bool is_heading(const parser *p) {
    const gp_row *row = &p->at.row;
    if (!p->at.file || (p->header.empty_corner && ends_with_number(row) &&
                        gp_row_count(row, row->separator) == p->header.cells))
        return false;
    if (gp_row_is_mostly_words(row))
        return true;
    if (!header_of(row).numbered)
        return false;
    /* An indented 0, 1, 2 is a header only if the next row starts further left. */
    cursor below = p->at;
    below.copy = NULL;
    const bool heads =
        !row->indent || (next_row(&below, &(gp_error){0}) > 0 && below.row.indent < row->indent);
    free(below.copy);
    return heads;
}

static int find_first_row(parser *p, gp_error *err) {
    gp_error without_numbers;
    gp_error_set(&without_numbers, "it is empty: there are no numbers");
    int found;
    while ((found = next_row(&p->at, err)) > 0 && is_heading(p)) {
        if (!p->header.cells)
            fail_row(&p->at, NOT_NUMBERS, &without_numbers);
        p->header = header_of(&p->at.row);
    }
    if (found == 0)
        return GP_FAIL(err, GP_EDATA, "%s", without_numbers.message);
    return found < 0 ? found : GP_OK;
}

/* R and pandas put the names of rows first. The header then starts with an empty cell, or, from R's
 * write.table, lacks one. */
static int describe_rows(parser *p, gp_error *err) {
    const gp_row *row = &p->at.row;
    const int64_t cells = gp_row_count(row, row->separator);
    char *rest = row->text;
    const bool quoted = gp_row_take(&rest, row->separator).quoted;
    p->quoted_first = quoted && *rest && !gp_row_take(&rest, row->separator).quoted;
    p->labelled = p->header.empty_corner ? p->header.cells == cells && cells > 1 && !row->indent
                                         : p->header.cells == cells - 1 && p->quoted_first;
    p->counts_columns = p->at.file && !p->header.cells && row->separator != ' ' &&
                        !strchr(row->text, ' ') && gp_row_counts_columns(row);
    p->first_line = p->at.line;
    p->indent = row->indent;
    *p->table = (gp_table){.columns = cells - p->labelled, .has_words = p->header.cells > 0};
    const int64_t named = p->header.cells - (p->header.empty_corner && row->indent);
    if (row->separator != ' ' && named > cells && named <= row->indent + cells + row->padding)
        return fail_row(&p->at, EMPTY_CELL, err);
    return GP_OK;
}

/* Once the table's width is known, goes over the lines above it again. */
static int check_headings(const parser *p, cursor at, gp_error *err) {
    static const char *const index_names[] = {"id", "idx", "index", "row", "unnamed: 0", NULL};
    const int64_t cells = p->table->columns + p->labelled;
    const char separator = p->at.row.separator;
    int rc;
    while ((rc = next_row(&at, err)) > 0 && at.line < p->first_line) {
        if (header_of(&at.row).numbered)
            rc = p->labelled && p->header.numbered ? GP_OK : fail_row(&at, EMPTY_CELL, err);
        else if (gp_row_may_be_data(&at.row, cells, separator))
            rc = fail_row(&at, NOT_NUMBERS, err);
        else if (cells > 1 && gp_row_count(&at.row, separator) == cells &&
                 gp_cell_is_among(first_cell(&at.row), index_names))
            rc = fail_row(&at,
                          "seems to start with a column that numbers the rows; delete the column, "
                          "or only its name, to leave it out",
                          err);
        if (rc < 0)
            break;
    }
    free(at.copy);
    return rc < 0 ? rc : GP_OK;
}

static int reserve_values(parser *p, gp_buffer *values, gp_error *err) {
    const cursor *at = &p->at;
    int64_t rows = 2;
    for (const char *c = at->next; c + 1 < at->end; c++)
        rows += ends_line(at, c[0]) && !ends_line(at, c[1]);
    /* A value and its separator take two bytes at least. */
    const int64_t columns = p->table->columns;
    p->room = gp_min(rows, 2 + (at->end - at->next) / 2 / columns) * columns;
    const int rc = gp_buffer_reserve(values, p->room * (int64_t)sizeof(double), err);
    p->values = values->data;
    return rc;
}

/* Where decimals have a comma, spreadsheets put semicolons between cells. */
static bool read_number(parser *p, gp_cell cell, double *value) {
    char *comma = p->at.row.separator == ';' ? memchr(cell.text, ',', cell.length) : NULL;
    p->decimal_points |= memchr(cell.text, '.', cell.length) != NULL;
    if (!comma || comma == cell.text || !isdigit((unsigned char)comma[-1]) ||
        !isdigit((unsigned char)comma[1]))
        return gp_cell_number(cell, value);
    p->decimal_commas = true;
    *comma = '.';
    const bool valid = gp_cell_number(cell, value);
    *comma = ',';
    return valid;
}

static int read_cell(parser *p, gp_cell cell, double *value, gp_error *err) {
    const cursor *at = &p->at;
    if (cell.length == 0)
        return fail_row(at, EMPTY_CELL, err);
    if (!read_number(p, cell, value)) {
        /* What is left of "0,5;0,5", or of "0,5 0,5" cut at its commas. */
        const bool digits = strspn(cell.text, "0123456789+-.eE," GP_BLANKS) >= cell.length;
        const bool mixed =
            strcspn(cell.text, "," GP_BLANKS) < cell.length && strchr(at->row.text, ',');
        return digits && mixed ? fail_row(at, DECIMAL_COMMAS, err)
                               : fail_cell(at, cell, "is not a number", err);
    }
    /* "0,05" is not two cells, and beside decimal commas a point may mark thousands. */
    if ((cell.text > at->row.text && cell.text[-1] == ',' && cell.text[0] == '0' &&
         isdigit((unsigned char)cell.text[1])) ||
        (p->decimal_commas && p->decimal_points))
        return fail_row(at, DECIMAL_COMMAS, err);
    if (p->flags & GP_TABLE_FINITE && !(fabs(*value) <= FLT_MAX))
        return fail_cell(at, cell, "is not a finite float32", err);
    if (!isfinite(*value) && !isalpha((unsigned char)cell.text[cell.length - 1]))
        return fail_cell(at, cell, "is not a finite float64", err);
    p->later_integers |= p->table->rows && strspn(cell.text, "+-0123456789") >= cell.length;
    return GP_OK;
}

/* Follows the first column. It is left out as the rows' names only if it looks like them. */
static int read_label(parser *p, gp_cell cell, gp_error *err) {
    if (!p->counts_rows && !p->labelled)
        return GP_OK;
    double value = NAN;
    const bool number = gp_cell_number(cell, &value);
    if (p->table->rows == 0)
        p->first_label = value != 0 && !p->header.numbered;
    p->counts_rows &= number && value == p->first_label + (double)p->table->rows;
    /* Such a header could also be a title that is set in, or a row that lacks a value. */
    const bool ambiguous = p->header.numbered || p->table->columns == 1;
    if (!p->labelled || p->counts_rows || !number || p->quoted_first ||
        (!ambiguous && strspn(cell.text, "0123456789") >= cell.length))
        return GP_OK;
    return fail_cell(&p->at, cell,
                     "could be a value or the name of its row, since the line above the table "
                     "starts with an empty cell; fill that in, or delete the column",
                     err);
}

static bool has_column_names(const parser *p) {
    return p->header.cells == p->table->columns + p->labelled;
}

static int add_row(parser *p, gp_error *err) {
    const gp_row *row = &p->at.row;
    gp_table *table = p->table;
    char *rest = row->text;
    /* A spreadsheet's empty rows may follow a title, but below a header they are missing values. */
    if (p->at.empty_line && (table->rows || (has_column_names(p) && p->header.cells > 1)))
        return GP_FAIL(err, GP_EDATA,
                       "%s %" PRId64 " has only empty cells; write 0 in them, or delete the %s",
                       unit(&p->at), p->at.empty_line, unit(&p->at));
    int rc = read_label(p, p->labelled ? gp_row_take(&rest, row->separator) : first_cell(row), err);
    int64_t width = 0;
    for (int64_t place = table->rows * table->columns; rc == GP_OK && *rest; width++, place++) {
        /* Beyond the room, the row's length is wrong. */
        double *value = place < p->room ? &p->values[place] : &(double){0};
        rc = read_cell(p, gp_row_take(&rest, row->separator), value, err);
    }
    if (rc < 0)
        return rc;
    if (width != table->columns)
        return GP_FAIL(err, GP_EDATA,
                       "%s %" PRId64 " has %" PRId64 " value%s, but %s %" PRId64 " has %" PRId64
                       "; rows must be equally long",
                       unit(&p->at), p->at.line, width, width == 1 ? "" : "s", unit(&p->at),
                       p->first_line, table->columns);
    if (row->separator == '\t' && row->indent != p->indent)
        return fail_row(&p->at, "is not under the first row, so one of them has an empty cell",
                        err);
    const char *digits = row->text + (*row->text == '-');
    p->all_fractions &= width == 2 && strncmp(digits, "0,", 2) == 0 &&
                        strspn(digits + 2, "0123456789") == strlen(digits + 2);
    table->rows++;
    return GP_OK;
}

/* Says what else the whole table could mean, or returns NULL. */
static const char *find_ambiguity(const parser *p) {
    const int64_t rows = p->table->rows;
    const int64_t columns = p->table->columns;
    const bool named = has_column_names(p);
    if (p->decimal_commas && rows == 1 && !named)
        return "could be several rows or one with decimal commas; write decimals with a point, and "
               "each row on a line";
    if (p->all_fractions && !named)
        return "on could be two columns or one with decimal commas; write decimals with a point, "
               "or put a space after each comma";
    /* Kernels and matrices do start with 0,1,2, but they are seldom taller than wide. */
    if (p->counts_columns && rows > 1 &&
        (!p->later_integers ||
         (columns > 2 && rows > columns && p->values[columns] != (double)columns)))
        return "could be values or the numbers of the columns, as pandas writes them; delete the "
               "line, or write its first value as 0.0";
    if (p->counts_rows && !p->labelled && columns > 1 &&
        (p->quoted_first || (p->header.cells && p->header.cells == columns - 1 && rows > 2)))
        return "on could start with values or with the numbers of the rows; delete that column, or "
               "give each column a name";
    return NULL;
}

static int parse(parser *p, gp_buffer *values, gp_error *err) {
    const cursor start = p->at;
    int rc = find_first_row(p, err);
    if (rc < 0 || (rc = describe_rows(p, err)) < 0 || (rc = check_headings(p, start, err)) < 0 ||
        (rc = reserve_values(p, values, err)) < 0)
        return rc;
    do {
        rc = add_row(p, err);
    } while (rc == GP_OK && (rc = next_row(&p->at, err)) > 0);
    const char *ambiguity = rc == GP_OK && p->at.file ? find_ambiguity(p) : NULL;
    return ambiguity ? GP_FAIL(err, GP_EDATA, "line %" PRId64 " %s", p->first_line, ambiguity) : rc;
}

int gp_table_parse(const char *bytes, size_t size, int flags, gp_table *table, gp_buffer *values,
                   gp_error *err) {
    if (size && memchr(bytes, 0, size))
        return GP_FAIL(err, GP_EDATA,
                       "not text, an image or a tensor; UTF-16 needs its byte-order mark, and data "
                       "with no header is written FILE@DTYPE:SHAPE");
    parser p = {.at = {bytes, size ? bytes + size : bytes, .file = !(flags & GP_TABLE_INLINE)},
                .flags = flags,
                .table = table,
                .counts_rows = true,
                .all_fractions = true};
    const int rc = parse(&p, values, err);
    free(p.at.copy);
    return rc;
}
