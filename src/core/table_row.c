#include "src/core/table_row.h"

#include "src/core/text.h"

#include <ctype.h>
#include <strings.h>

#define DIGITS "0123456789"
#define BETWEEN_WORDS GP_BLANKS ",;\""
#define EN_DASH "\xe2\x80\x93"

static bool starts_number(const char *text) {
    return *text && strchr(DIGITS "+-.", *text);
}

/* What a spreadsheet shows in place of a value. In other languages, and for a column that is too
 * narrow, only the number in the next cell tells it from a comment. */
static bool is_spreadsheet_error(const char *text) {
    static const char *const errors[] = {"#N/A",  "#DIV/0!", "#NAME?",  "#NULL!", "#NUM!",
                                         "#REF!", "#VALUE!", "#SPILL!", "#CALC!", NULL};
    for (const char *const *error = errors; *error; error++) {
        if (strncmp(text, *error, strlen(*error)) == 0)
            return true;
    }
    const size_t length = strspn(text, "#ABCDEFGHIJKLMNOPQRSTUVWXYZ/!?");
    return length > 2 && text[length] && strchr(",;\t", text[length]) &&
           starts_number(text + length + 1);
}

static char *find_comment(char *text) {
    if (*text == '%')
        return text;
    bool quoted = false;
    char *at = text;
    for (; *(at += strcspn(at, "\"#/")); at++) {
        quoted ^= *at == '"';
        if (quoted || (at > text && strchr(",;#", at[-1])))
            continue;
        if (*at == '#' ? !is_spreadsheet_error(at) : strncmp(at, "//", 2) == 0)
            break;
    }
    return at;
}

/* Word processors turn a minus into an en dash. */
static void restore_minus_signs(char *line) {
    char *to = strstr(line, EN_DASH);
    for (const char *from = to; from; to++) {
        const bool dash = strncmp(from, EN_DASH, strlen(EN_DASH)) == 0;
        *to = *(dash ? "-" : from);
        from = !*from ? NULL : from + (dash ? strlen(EN_DASH) : 1);
    }
}

/* Whether a space parts two numbers, and not the thousands of one. */
static bool has_spaced_numbers(const char *text) {
    for (const char *at = text; (at = strchr(at, ' '));) {
        const size_t gap = strspn(at, " ");
        if (isdigit((unsigned char)at[-1]) && starts_number(at + gap) &&
            (gap > 1 || strspn(at + 1, DIGITS) != 3))
            return true;
        at += gap;
    }
    return false;
}

static char find_separator(const char *text) {
    bool quoted = false;
    bool commas = false;
    bool tabs = false;
    for (const char *at = text; *(at += strcspn(at, "\";,\t")); at++) {
        quoted ^= *at == '"';
        if (!quoted && *at == ';')
            return ';';
        commas |= !quoted && *at == ',';
        tabs |= !quoted && *at == '\t';
    }
    if (commas)
        return ',';
    return tabs && (strstr(text, "\t\t") || !has_spaced_numbers(text)) ? '\t' : ' ';
}

gp_row gp_row_from_line(char *line) {
    restore_minus_signs(line);
    gp_row row = {.text = line + strspn(line, GP_BLANKS)};
    char *end = find_comment(row.text);
    for (; end > row.text && strchr(GP_BLANKS ",;", end[-1]); end--)
        row.padding += end[-1] != ' ';
    *end = '\0';
    row.separator = find_separator(row.text);
    /* A header of one name has no other tab to go by. */
    if (row.separator == '\t' || (row.separator == ' ' && !strchr(row.text, ' ')))
        row.indent = (int64_t)strspn(line, "\t");
    return row;
}

gp_cell gp_row_take(char **rest, char separator) {
    const char *blanks = separator == '\t' ? " \f\v" : GP_BLANKS;
    char *start = *rest + strspn(*rest, blanks);
    char *closing = *start == '"' ? strchr(start + 1, '"') : NULL;
    while (closing && closing[1] == '"') /* a quote within quotes is doubled */
        closing = strchr(closing + 2, '"');
    char *end = closing ? closing : start;
    end += strcspn(end, separator == ' ' ? GP_BLANKS : (char[]){separator, '\0'});
    *rest = end + (*end != '\0');
    while (end > start && strchr(blanks, end[-1]))
        end--;
    const bool quoted = closing && closing == end - 1;
    return (gp_cell){start + quoted, (size_t)(end - start) - (quoted ? 2 : 0), quoted};
}

int64_t gp_row_count(const gp_row *row, char separator) {
    int64_t count = 0;
    for (char *rest = row->text; *rest; count++)
        gp_row_take(&rest, separator);
    return count;
}

bool gp_row_is_blank(const gp_row *row) {
    /* pandas writes a missing value of a single column as two quotes. */
    return !row->text[strspn(row->text, BETWEEN_WORDS)] && strcmp(row->text, "\"\"") != 0;
}

bool gp_row_counts_columns(const gp_row *row) {
    int64_t count = 0;
    for (char *rest = row->text; *rest;) {
        const bool first = rest == row->text;
        const gp_cell cell = gp_row_take(&rest, row->separator);
        double value;
        if (first && cell.length == 0)
            continue;
        if (strspn(cell.text, DIGITS) != cell.length || !gp_cell_number(cell, &value) ||
            value != (double)count++)
            return false;
    }
    return true;
}

bool gp_cell_number(gp_cell cell, double *value) {
    const char *end = cell.text;
    return cell.length && gp_scan_number(&end, value) && end == cell.text + cell.length;
}

bool gp_cell_is_among(gp_cell cell, const char *const *words) {
    for (; *words; words++) {
        if (strlen(*words) == cell.length && strncasecmp(cell.text, *words, cell.length) == 0)
            return true;
    }
    return false;
}

/* Beyond ASCII the first byte is enough: signs, fractions and other forms of digits lie below
 * U+00C0, from U+2000 to U+2FFF, and from U+E000 up. */
static bool is_letter(const char *text) {
    const unsigned char lead = (unsigned char)*text;
    return isalpha(lead) ||
           (lead >= 0xc3 && lead <= 0xed && lead != 0xe2 && gp_utf8_length(text) > 1);
}

typedef enum kind {
    NUMBER,
    PLACEHOLDER, /* for a number: "NA", "5%", "?" or a fraction in one character */
    MIXED,       /* starts as a number and has letters: "3x3" or "0.5f" */
    NAME,
    KINDS
} kind;

static kind kind_of(gp_cell cell) {
    static const char *const placeholders[] = {"na",    "n/a", "n.a.", "<na>",    "nat",
                                               "null",  "nil", "none", "missing", "true",
                                               "false", "pi",  "\\n",  NULL};
    if (gp_cell_number(cell, &(double){0}))
        return NUMBER;
    bool letters = false;
    for (size_t i = 0; i < cell.length && !letters; i++)
        letters = is_letter(cell.text + i);
    if (!letters || *cell.text == '#' || *cell.text == '=' || gp_cell_is_among(cell, placeholders))
        return PLACEHOLDER;
    return starts_number(cell.text) ? MIXED : NAME;
}

static void count_words(const gp_row *row, int64_t counts[KINDS]) {
    for (char *word = row->text; *(word += strspn(word, BETWEEN_WORDS));) {
        const size_t length = strcspn(word, BETWEEN_WORDS);
        counts[kind_of((gp_cell){word, length, false})]++;
        word += length;
    }
}

/* The line that is drawn under a title. */
static bool is_rule(const gp_row *row) {
    return strspn(row->text, "-=_*~") > 2 && !row->text[strspn(row->text, "-=_*~+" GP_BLANKS)];
}

bool gp_row_is_mostly_words(const gp_row *row) {
    int64_t counts[KINDS] = {0};
    count_words(row, counts);
    const int64_t others = counts[PLACEHOLDER] + counts[MIXED] + counts[NAME];
    return is_rule(row) || (counts[NAME] && counts[NUMBER] <= others) ||
           (counts[MIXED] == 1 && counts[NUMBER] + others == 1);
}

bool gp_row_may_be_data(const gp_row *row, int64_t width, char separator) {
    int64_t words[KINDS] = {0};
    count_words(row, words);
    if (is_rule(row))
        return false;
    /* Enough numbers for a row may follow a word, as in "first row: 1 2". */
    if (gp_row_count(row, separator) != width)
        return words[NUMBER] >= width && (width > 1 || words[NAME] == 1);

    int64_t cells[KINDS] = {0};
    char *rest = row->text;
    const gp_cell first = gp_row_take(&rest, separator);
    bool alike = width > 1; /* as marks for missing values are, and names of columns are not */
    cells[kind_of(first)] += first.length > 0;
    while (*rest) {
        const gp_cell cell = gp_row_take(&rest, separator);
        cells[kind_of(cell)] += cell.length > 0;
        alike &= cell.length == first.length && memcmp(cell.text, first.text, cell.length) == 0;
    }
    return alike || cells[NUMBER] || cells[PLACEHOLDER] || !cells[NAME];
}
