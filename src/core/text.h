/* Taking apart text files and headers, as editors save them. */
#ifndef GP_CORE_TEXT_H
#define GP_CORE_TEXT_H

#include "kernels/base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define GP_BLANKS " \t\f\v"

/* Whether the bytes start with a string literal. */
#define GP_STARTS_WITH(bytes, size, literal)                                                       \
    ((size) >= sizeof(literal) - 1 && memcmp((bytes), (literal), sizeof(literal) - 1) == 0)

/* The length of the valid UTF-8 character at `text`, or 0. */
int gp_utf8_length(const char *text);

/* By its byte-order mark. */
bool gp_text_is_utf16(const char *bytes, size_t size);

/* Gives UTF-8 to free, and its size in place of the original's. */
int gp_text_from_utf16(const char *bytes, size_t *size, char **text, gp_error *err);

/* A string to free, or NULL if out of memory. It lacks byte-order marks, and spells in ASCII the
 * minus signs and spaces of text copied from a document. */
char *gp_text_copy(const char *from, size_t size);

/* Cuts off the next line, which ends at any of `endings` or at CRLF, and moves `*text` past it. */
char *gp_text_line(char **text, const char *endings);

char *gp_text_trim(char *text);

/* Cuts a line at its first separator, and returns the key. Both parts are trimmed; `*value` is NULL
 * if there is no separator. */
char *gp_text_split(char *line, char separator, char **value);

/* The longest side that an option or a transform file may ask for. */
#define GP_MAX_SIDE ((int64_t)1 << 40)

/* Reads a whole number from 0 to GP_MAX_SIDE, and moves `*text` past it. */
bool gp_scan_whole(const char **text, int64_t *value);

/* Reads a number, or a quotient of two, and moves `*text` past it. It may not be finite. */
bool gp_scan_number(const char **text, double *value);

/* Returns how many numbers there are between blanks, though it stores only `room` of them; or -1 if
 * a word is not a finite number. */
int64_t gp_text_numbers(const char *text, double *values, int64_t room);

#define GP_NAMES_HINT "NUL bytes separate names, so UTF-16 needs its byte-order mark"

/* Passes on each name of a list, split by NULs if it has any and otherwise by lines, until that
 * fails. Blank lines are skipped, but an empty name between NULs is an error. */
int gp_text_names(const char *bytes, size_t size, int (*take)(void *context, char *name),
                  void *context, gp_error *err);

#endif
