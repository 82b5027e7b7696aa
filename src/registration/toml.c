#include "src/registration/toml.h"

#include "kernels/base/size.h"
#include "src/core/text.h"

#include <ctype.h>
#include <string.h>

#define NEWLINES "\r\n"

/* Words are gathered in place, so `to` never passes `at`. */
typedef struct scanner {
    char *at, *to;
    int line;
} scanner;

static void skip_blanks(scanner *s) {
    s->at += strspn(s->at, GP_BLANKS);
    if (*s->at == '#')
        s->at += strcspn(s->at, NEWLINES);
}

static void skip_lines(scanner *s) {
    for (skip_blanks(s); *s->at && strchr(NEWLINES, *s->at); skip_blanks(s)) {
        s->at += 1 + (strncmp(s->at, "\r\n", 2) == 0);
        s->line++;
    }
}

/* elastix writes a Windows path without escaping it, so only a backslash before another one or
 * before a quote is an escape. */
static int take_string(scanner *s, gp_error *err) {
    const char quote = *s->at++;
    if (s->at[0] == quote && s->at[1] == quote)
        return GP_FAIL(err, GP_EDATA, "strings in triple quotes are not supported");
    while (*s->at != quote) {
        if (!*s->at || strchr(NEWLINES, *s->at))
            return GP_FAIL(err, GP_EDATA, "a quote is not closed");
        s->at += quote == '"' && s->at[0] == '\\' && (s->at[1] == '\\' || s->at[1] == '"');
        *s->to++ = *s->at++;
    }
    s->at++;
    return GP_OK;
}

static int take_word(scanner *s, const char *expected, gp_error *err) {
    if (*s->at == '"' || *s->at == '\'')
        return take_string(s, err);
    const char *const end = s->at + strcspn(s->at, GP_BLANKS NEWLINES "#=,[]{}");
    if (end == s->at)
        return GP_FAIL(err, GP_EDATA, "expected %s, not '%.*s'", expected,
                       (int)gp_min((int64_t)strcspn(end, NEWLINES), 40), end);
    for (char last = '\0'; s->at < end; s->at++) {
        const bool groups_digits =
            *s->at == '_' && isdigit((unsigned char)last) && isdigit((unsigned char)s->at[1]);
        last = *s->at;
        if (!groups_digits)
            *s->to++ = last;
    }
    return GP_OK;
}

static int take_value(scanner *s, gp_error *err) {
    if (*s->at != '[')
        return take_word(s, "a value", err);
    s->at++;
    for (skip_lines(s); *s->at != ']'; skip_lines(s)) {
        if (take_word(s, "a number, a string or ]", err) < 0)
            return GP_EDATA;
        skip_lines(s);
        if (*s->at != ',' && *s->at != ']')
            return GP_FAIL(err, GP_EDATA, "the array lacks a comma or its ]");
        s->at += *s->at == ',';
        *s->to++ = ' ';
    }
    s->at++;
    return GP_OK;
}

static int take_pair(scanner *s, gp_toml_take *take, void *context, gp_error *err) {
    const char *key = s->to = s->at;
    if (take_word(s, "a key", err) < 0)
        return GP_EDATA;
    skip_blanks(s);
    if (*s->at != '=')
        return GP_FAIL(err, GP_EDATA, "expected = after '%.*s'", (int)gp_min(s->to - key, 40), key);
    s->at++;
    *s->to++ = '\0';
    char *value = s->to;
    skip_blanks(s);
    if (take_value(s, err) < 0)
        return GP_EDATA;
    skip_blanks(s);
    if (*s->at && !strchr(NEWLINES, *s->at))
        return GP_FAIL(err, GP_EDATA,
                       "more follows the value of %.40s; a list goes between [ and ]", key);
    const int line = s->line;
    skip_lines(s); /* The value's terminator may take the place of the newline. */
    *s->to = '\0';
    const int rc = take(context, key, gp_text_trim(value), err);
    if (rc < 0)
        s->line = line;
    return rc;
}

int gp_toml_parse(char *text, gp_toml_take *take, void *context, gp_error *err) {
    scanner s = {.line = 1};
    s.at = text;
    skip_lines(&s);
    while (*s.at) {
        if (take_pair(&s, take, context, err) < 0) {
            gp_error_prefix(err, "line %d", s.line);
            return GP_EDATA;
        }
    }
    return GP_OK;
}
