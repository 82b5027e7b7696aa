#include "src/core/text.h"

#include "src/core/size.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

char *gp_text_copy(const char *from, size_t size) {
    static const struct {
        const char *from, *to;
    } spellings[] = {{"\xef\xbb\xbf", ""}, {"\xe2\x88\x92", "-"}, {"\xc2\xa0", " "}};
    char *const copy = malloc(size + 1);
    if (!copy)
        return NULL;
    char *to = copy;
    for (const char *end = from + size; from < end;) {
        int i = 0;
        while (i < GP_COUNT(spellings) &&
               ((size_t)(end - from) < strlen(spellings[i].from) ||
                memcmp(from, spellings[i].from, strlen(spellings[i].from)) != 0))
            i++;
        if (i == GP_COUNT(spellings)) {
            *to++ = *from++;
        } else {
            to = stpcpy(to, spellings[i].to);
            from += strlen(spellings[i].from);
        }
    }
    *to = '\0';
    return copy;
}

char *gp_text_line(char **text, const char *endings) {
    char *line = *text;
    char *end = line + strcspn(line, endings);
    *text = end + (*end != '\0') + (strncmp(end, "\r\n", 2) == 0);
    *end = '\0';
    return line;
}

char *gp_text_trim(char *text) {
    text += strspn(text, GP_BLANKS);
    char *end = text + strlen(text);
    while (end > text && strchr(GP_BLANKS, end[-1]))
        end--;
    *end = '\0';
    return text;
}

char *gp_text_split(char *line, char separator, char **value) {
    char *found = strchr(line, separator);
    if (found)
        *found = '\0';
    *value = found ? gp_text_trim(found + 1) : NULL;
    return gp_text_trim(line);
}

int gp_text_numbers(const char *text, double *values, int room) {
    int count = 0;
    for (; *(text += strspn(text, GP_BLANKS)); count++) {
        char *end;
        const double value = strtod(text, &end);
        if (end == text || !isfinite(value) || (*end && !strchr(GP_BLANKS, *end)))
            return -1;
        if (count < room)
            values[count] = value;
        text = end;
    }
    return count;
}
