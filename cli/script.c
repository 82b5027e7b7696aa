#include "cli/script.h"

#include "src/core/text.h"
#include "src/io/json.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum { CHUNK = 64 << 10, LONGEST_LINE = 4 << 20 };

int gp_script_open(gp_script *script, const char *path, gp_error *err) {
    int rc = gp_file_open(&script->file, path, err);
    if (rc == GP_OK && script->file.seekable &&
        (rc = gp_file_load_text(&script->file, err)) == GP_OK) {
        script->text = script->file.bytes;
        script->end = script->file.loaded;
        script->ended = true;
    }
    return rc;
}

static int read_more(gp_script *s, int wait_ms, gp_error *err) {
    const int ready = poll(&(struct pollfd){s->file.fd, .events = POLLIN}, 1, wait_ms);
    if (ready <= 0)
        return ready == 0 ? GP_SCRIPT_WAITS : errno == EINTR ? GP_OK : GP_FAIL_SYSTEM(err);
    if (s->end - s->begin > LONGEST_LINE)
        return GP_FAIL(err, GP_EDATA, "a line is longer than %d MiB", LONGEST_LINE >> 20);
    if (s->begin)
        memmove(s->text, s->text + s->begin, s->end - s->begin);
    s->end -= s->begin;
    s->begin = 0;
    if (s->end + CHUNK > s->capacity) {
        char *larger = realloc(s->text, s->capacity = 2 * s->end + CHUNK);
        if (!larger)
            return GP_FAIL_MEMORY(err);
        s->text = larger;
    }
    const ssize_t count = read(s->file.fd, s->text + s->end, CHUNK);
    if (count < 0)
        return errno == EINTR ? GP_OK : GP_FAIL_SYSTEM(err);
    s->end += (size_t)count;
    s->ended = count == 0;
    return GP_OK;
}

int gp_script_next(gp_script *s, int wait_ms, const char **line, size_t *size, gp_error *err) {
    for (;;) {
        if (s->after_return && s->begin < s->end) {
            s->begin += s->text[s->begin] == '\n';
            s->after_return = false;
        }
        size_t at = s->begin;
        while (at < s->end && s->text[at] != '\n' && s->text[at] != '\r')
            at++;
        if (at < s->end || (s->ended && at > s->begin)) {
            *line = s->text + s->begin;
            *size = at - s->begin;
            s->after_return = at < s->end && s->text[at] == '\r';
            s->begin = at + (at < s->end);
            s->lines++;
            return GP_OK;
        }
        const int rc = s->ended ? GP_SCRIPT_ENDED : read_more(s, wait_ms, err);
        if (rc != GP_OK)
            return rc;
    }
}

void gp_script_close(gp_script *script) {
    if (script->capacity)
        free(script->text);
    gp_file_close(&script->file);
}

/* Copies what follows an opening quote, and returns the place of the closing one, or NULL. */
static const char *take_quoted(const char *text, char **out) {
    const char quote = *text++;
    for (; *text && *text != quote; text++) {
        text += quote == '"' && *text == '\\' && text[1] && strchr("\"\\$`", text[1]);
        *(*out)++ = *text;
    }
    return *text ? text : NULL;
}

static int split_shell(const char *text, char **words, char *out, gp_error *err) {
    while (*(text += strspn(text, GP_BLANKS)) && *text != '#') {
        if (strchr("|&;<>", *text))
            return GP_FAIL(
                err, GP_EUSAGE,
                "a line is one command, with no shell to run its %c; quote it if it starts a name",
                *text);
        for (*words++ = out; *text && !strchr(GP_BLANKS, *text); text++) {
            if (*text == '\\' && !text[1])
                return GP_FAIL(err, GP_EUSAGE,
                               "it ends with a backslash, but a command must be on one line");
            if (*text != '"' && *text != '\'')
                *out++ = *(text += *text == '\\');
            else if (!(text = take_quoted(text, &out)))
                return GP_FAIL(err, GP_EUSAGE, "a quote is not closed");
        }
        out++;
    }
    return GP_OK;
}

enum { NUMBER_ROOM = 32 };

static int split_json(const char *text, char **words, char *out, gp_error *err) {
    cJSON *array = strstr(text, "\\u0000") ? NULL : cJSON_ParseWithOpts(text, NULL, true);
    bool valid = array && array->child;
    for (cJSON *item = valid ? array->child : NULL; item && valid; item = item->next) {
        if (cJSON_IsString(item))
            stpcpy(out, item->valuestring);
        else
            valid = cJSON_IsNumber(item) && cJSON_PrintPreallocated(item, out, NUMBER_ROOM, false);
        *words++ = out;
        out += strlen(out) + 1;
    }
    cJSON_Delete(array);
    return valid ? GP_OK : GP_FAIL(err, GP_EUSAGE, "expected a JSON array of strings and numbers");
}

int gp_split_words(const char *line, size_t size, char ***words, gp_error *err) {
    static const char mark[] = "\xef\xbb\xbf";
    size_t most = 2;
    for (size_t i = 0; i < size; i++)
        most += strchr(GP_BLANKS ",", line[i]) != NULL;
    char *text = strndup(line, size);
    *words = (char **)calloc(1, most * (sizeof **words + NUMBER_ROOM) + size);
    int rc = text && *words ? GP_OK : GP_FAIL_MEMORY(err);
    if (rc == GP_OK && strlen(text) < size)
        rc = GP_FAIL(err, GP_EUSAGE, "it has a NUL byte; write the commands as UTF-8");
    if (rc == GP_OK) {
        const char *start = text + (GP_STARTS_WITH(text, size, mark) ? strlen(mark) : 0);
        start += strspn(start, GP_BLANKS);
        rc =
            (*start == '[' ? split_json : split_shell)(start, *words, (char *)(*words + most), err);
    }
    free(text);
    return rc;
}
