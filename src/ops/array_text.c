/* Tables of numbers as people type them and spreadsheets save them. Where a text could mean two
 * things, it is refused. */
#include "src/ops/array.h"

#include "src/core/text.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BETWEEN_WORDS GP_BLANKS ",;\""

enum { QUOTED = 40 }; /* bytes of a cell in a message */

typedef struct parser {
    gp_array *array;
    bool file;
    int64_t count;        /* of values so far */
    int64_t line;         /* from 1; an inline text's rows count as lines */
    int64_t first_line;   /* of numbers */
    gp_error title_error; /* why a line before that is not numbers */
    int64_t title_width;  /* its words, if it may be a mistyped row; -1 if not; 0 while none */
    bool decimal_commas;  /* some were taken as such */
    bool all_fractions;   /* every row so far is like "0,25" */
} parser;

static const char *unit(const parser *p) {
    return p->file ? "line" : "row";
}

static int fail(const parser *p, const char *text, size_t length, const char *cause,
                gp_error *err) {
    return GP_FAIL(err, GP_EDATA, "%s %" PRId64 ": '%.*s' %s", unit(p), p->line,
                   (int)gp_min((int64_t)length, QUOTED), text, cause);
}

static int fail_decimal_commas(const parser *p, const char *row, gp_error *err) {
    return fail(
        p, row, strlen(row),
        "seems to have decimal commas, which are ambiguous; write decimals with a point, as "
        "in 0.25, and use one kind of separator",
        err);
}

static bool is_number(const char *text, size_t length, double *value) {
    const char *end = text;
    return gp_scan_number(&end, value) && end == text + length;
}

/* A cell ends at `separators`, unless it is in quotes. Moves `*text` past it. */
static const char *take_cell(const char **text, const char *separators, size_t *length) {
    const char *cell = *text + strspn(*text, GP_BLANKS);
    const char *closing = *cell == '"' ? strchr(cell + 1, '"') : NULL;
    const char *end = (closing ? closing : cell) + strcspn(closing ? closing : cell, separators);
    *text = end + (*end != '\0');
    while (end > cell && strchr(GP_BLANKS, end[-1]))
        end--;
    const bool quoted = closing && closing == end - 1;
    *length = (size_t)(end - cell) - (quoted ? 2 : 0);
    return cell + quoted;
}

static int parse_cell(const parser *p, const char *row, const char *cell, size_t length,
                      double *value, gp_error *err) {
    if (length == 0)
        return fail(p, row, strlen(row), "has an empty cell; write 0 there", err);
    if (!is_number(cell, length, value)) {
        /* What is left of "0,5;0,5", or of "0,5 0,5" cut at its commas. */
        const bool digits = strspn(cell, "0123456789+-.eE," GP_BLANKS) >= length;
        const bool mixed = strcspn(cell, "," GP_BLANKS) < length && strchr(row, ',');
        return digits && mixed ? fail_decimal_commas(p, row, err)
                               : fail(p, cell, length, "is not a number", err);
    }
    if (cell > row && cell[-1] == ',' && cell[0] == '0' && isdigit((unsigned char)cell[1]))
        return fail_decimal_commas(p, row, err); /* "0,05" */
    if (!(fabs(*value) <= FLT_MAX))
        return fail(p, cell, length, "is not a finite float32", err);
    return GP_OK;
}

/* Returns how many values it added. */
static int64_t parse_cells(parser *p, const char *row, gp_error *err) {
    const char *separators = strchr(row, ';') ? ";" : strchr(row, ',') ? "," : GP_BLANKS;
    int64_t width = 0;
    for (const char *rest = row; *rest; width++) {
        size_t length;
        const char *cell = take_cell(&rest, separators, &length);
        if (parse_cell(p, row, cell, length, &p->array->values[p->count + width], err) < 0)
            return GP_EDATA;
    }
    return width;
}

static int add_row(parser *p, const char *row, gp_error *err) {
    int64_t *size = p->array->size;
    const int64_t width = parse_cells(p, row, err);
    if (width < 0)
        return GP_EDATA;
    if (size[GP_Y] == 0) {
        size[GP_X] = width;
        p->first_line = p->line;
        if (width == p->title_width) {
            *err = p->title_error;
            return GP_EDATA;
        }
    }
    if (width != size[GP_X])
        return GP_FAIL(err, GP_EDATA,
                       "%s %" PRId64 " has %" PRId64 " value%s, but %s %" PRId64 " has %" PRId64
                       "; rows must be equally long",
                       unit(p), p->line, width, width == 1 ? "" : "s", unit(p), p->first_line,
                       size[GP_X]);
    row += *row == '-';
    p->all_fractions &= width == 2 && strncmp(row, "0,", 2) == 0 &&
                        strspn(row + 2, "0123456789") == strlen(row + 2);
    p->count += width;
    size[GP_Y]++;
    return GP_OK;
}

/* A title or a header is mostly words. One that is half numbers, or starts as one, counts only if
 * the rows below it are of another width. */
static bool is_title(parser *p, const char *row) {
    int64_t numbers = 0;
    int64_t words = 0;
    for (const char *word = row; *(word += strspn(word, BETWEEN_WORDS));) {
        const size_t length = strcspn(word, BETWEEN_WORDS);
        double value;
        ++*(is_number(word, length, &value) ? &numbers : &words);
        word += length;
    }
    if (numbers > words)
        return false;
    const bool doubtful = numbers == words || (words == 1 && strchr("0123456789+-.", *row));
    if (p->title_width == 0 || doubtful) {
        p->title_width = doubtful ? numbers + words : -1;
        fail(p, row, strlen(row), "is not a row of numbers; start a title with #", &p->title_error);
    }
    return true;
}

static bool is_spreadsheet_error(const char *text) {
    static const char *const errors[] = {"#N/A", "#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!"};
    for (int i = 0; i < GP_COUNT(errors); i++) {
        if (strncmp(text, errors[i], strlen(errors[i])) == 0)
            return true;
    }
    return false;
}

/* Cuts off a comment, blanks, and the empty cells that spreadsheets pad rows with. */
static char *trim(char *row) {
    row += strspn(row, GP_BLANKS);
    char *end = row;
    for (; *end && *row != '%'; end++) {
        const bool marker =
            (*end == '#' && !is_spreadsheet_error(end)) || strncmp(end, "//", 2) == 0;
        if (marker && (end == row || !strchr(",;", end[-1])))
            break;
    }
    while (end > row && strchr(GP_BLANKS ",;", end[-1]))
        end--;
    *end = '\0';
    return row;
}

/* Where decimals have a comma, spreadsheets put semicolons between cells. But on one line those may
 * end rows, as in "1,2;3,4". */
static bool has_decimal_commas(const char *row) {
    bool fits = strchr(row, ';') && !strchr(row, '.');
    for (const char *comma = row; fits && (comma = strchr(comma, ',')); comma++)
        fits = comma > row && isdigit((unsigned char)comma[-1]) &&
               isdigit((unsigned char)comma[1]) && comma[1 + strcspn(comma + 1, ",;")] != ',';
    return fits;
}

static void use_decimal_points(parser *p, char *row) {
    if (!p->file || !has_decimal_commas(row))
        return;
    for (char *comma = row; (comma = strchr(comma, ',')); p->decimal_commas = true)
        *comma = '.';
}

static int parse_rows(parser *p, char *text, gp_error *err) {
    while (*text) {
        char *row = trim(gp_text_line(&text, p->file ? "\r\n" : "\r\n;"));
        p->line++;
        if (!row[strspn(row, BETWEEN_WORDS)] || (p->file && p->count == 0 && is_title(p, row)))
            continue;
        use_decimal_points(p, row);
        if (add_row(p, row, err) < 0)
            return GP_EDATA;
    }
    if (p->count == 0 && p->title_width) {
        *err = p->title_error;
        return GP_EDATA;
    }
    if (p->count == 0)
        return GP_FAIL(err, GP_EDATA, "it is empty: there are no numbers");
    if (p->decimal_commas && p->array->size[GP_Y] == 1)
        return GP_FAIL(err, GP_EDATA,
                       "line %" PRId64 " could be several rows or one with decimal commas; write "
                       "decimals with a point, and each row on a line",
                       p->first_line);
    if (p->file && p->all_fractions)
        return GP_FAIL(err, GP_EDATA,
                       "line %" PRId64 " on could be two columns or one with decimal commas; write "
                       "decimals with a point, or put a space after each comma",
                       p->first_line);
    return GP_OK;
}

static int parse(gp_array *array, const char *bytes, size_t size, bool file, gp_error *err) {
    /* A value and its separator take two bytes at least. */
    int rc = gp_array_create(array, (int64_t[]){(int64_t)size / 2 + 2, 1, 1}, err);
    if (rc < 0)
        return rc;
    array->size[GP_Y] = 0;
    char *text = gp_text_copy(bytes, size);
    if (!text)
        return GP_FAIL_MEMORY(err);
    rc = parse_rows(&(parser){.array = array, .file = file, .all_fractions = true}, text, err);
    free(text);
    return rc;
}

int gp_array_parse_inline(gp_array *array, const char *text, gp_error *err) {
    return parse(array, text, strlen(text), false, err);
}

int gp_array_parse_file(gp_array *array, const char *bytes, size_t size, gp_error *err) {
    if (size > GP_MAX_ARRAY)
        return GP_FAIL(err, GP_EDATA, "a text of over 256 MiB is too long; use .npy");
    if (memchr(bytes, 0, size))
        return GP_FAIL(err, GP_EDATA,
                       "not text, an image or .npy; UTF-16 needs its byte-order mark");
    return parse(array, bytes, size, true, err);
}
