#include "src/registration/elastix_settings.h"

#include "kernels/base/size.h"
#include "src/core/text.h"

#include <ctype.h>

#define NEWLINES "\r\n"
#define AS_TEXT(key) #key,
const char *const gp_elastix_key_names[] = {GP_ELASTIX_KEYS(AS_TEXT)};

static int take_setting(gp_elastix_settings *s, const char *name, const char *value,
                        gp_error *err) {
    for (int k = 0; k < GP_ELASTIX_KEY_COUNT; k++) {
        if (strcmp(name, gp_elastix_key_names[k]) != 0)
            continue;
        if (s->values[k])
            return GP_FAIL(err, GP_EDATA, "%s is given twice", name);
        s->values[k] = value;
    }
    return GP_OK;
}

static void cut_comment(char *line) {
    for (bool quoted = false; *line; line++) {
        quoted ^= *line == '"';
        if (!quoted && strncmp(line, "//", 2) == 0) {
            *line = '\0';
            return;
        }
    }
}

static int parse_line(gp_elastix_settings *s, char *line, gp_error *err) {
    cut_comment(line);
    line = gp_text_trim(line);
    const size_t length = strlen(line);
    if (length == 0)
        return GP_OK;
    if (line[0] != '(' || line[length - 1] != ')')
        return GP_FAIL(err, GP_EDATA, "'%.40s' is not between brackets", line);
    line[length - 1] = '\0';
    char *value = gp_text_trim(line + 1);
    const char *name = gp_text_line(&value, GP_BLANKS);
    int quotes = 0;
    for (char *c = value; *c; c++) {
        if (quotes % 2 == 0 && (*c == '(' || *c == ')'))
            return GP_FAIL(err, GP_EDATA, "each parameter needs a line of its own");
        quotes += *c == '"';
        *c = (char)(*c == '"' ? ' ' : *c);
    }
    if (quotes % 2)
        return GP_FAIL(err, GP_EDATA, "a quote is not closed");
    return take_setting(s, name, gp_text_trim(value), err);
}

static int parse_lines(gp_elastix_settings *s, char *text, gp_error *err) {
    int rc = GP_OK;
    for (int number = 1; *text && rc == GP_OK; number++) {
        if ((rc = parse_line(s, gp_text_line(&text, NEWLINES), err)) < 0)
            gp_error_prefix(err, "line %d", number);
    }
    return rc;
}

/* Reads the part of TOML that elastix uses: keys whose values are strings, numbers, booleans or
 * flat arrays of those. Debian 12 has no TOML library for C. Words are gathered in place, so `to`
 * never passes `at`. */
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
        const int rc = take_word(s, "a number, a string or ]", err);
        if (rc < 0)
            return rc;
        skip_lines(s);
        if (*s->at != ',' && *s->at != ']')
            return GP_FAIL(err, GP_EDATA, "the array lacks a comma or its ]");
        s->at += *s->at == ',';
        *s->to++ = ' ';
    }
    s->at++;
    return GP_OK;
}

static int take_pair(scanner *s, gp_elastix_settings *values, gp_error *err) {
    const char *name = s->to = s->at;
    int rc = take_word(s, "a key", err);
    if (rc < 0)
        return rc;
    skip_blanks(s);
    if (*s->at != '=')
        return GP_FAIL(err, GP_EDATA, "expected = after '%.*s'", (int)gp_min(s->to - name, 40),
                       name);
    s->at++;
    *s->to++ = '\0';
    char *value = s->to;
    skip_blanks(s);
    if ((rc = take_value(s, err)) < 0)
        return rc;
    skip_blanks(s);
    if (*s->at && !strchr(NEWLINES, *s->at))
        return GP_FAIL(err, GP_EDATA,
                       "more follows the value of %.40s; a list goes between [ and ]", name);
    const int line = s->line;
    skip_lines(s); /* The value's terminator may take the place of the newline. */
    *s->to = '\0';
    if ((rc = take_setting(values, name, gp_text_trim(value), err)) < 0)
        s->line = line;
    return rc;
}

static int parse_toml(char *text, gp_elastix_settings *values, gp_error *err) {
    scanner s = {.line = 1};
    s.at = text;
    skip_lines(&s);
    int rc = GP_OK;
    while (*s.at && rc == GP_OK)
        rc = take_pair(&s, values, err);
    if (rc < 0)
        gp_error_prefix(err, "line %d", s.line);
    return rc;
}

int gp_elastix_parse_settings(gp_elastix_settings *settings, char *text, bool toml, gp_error *err) {
    return toml ? parse_toml(text, settings, err) : parse_lines(settings, text, err);
}
