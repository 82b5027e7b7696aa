#include "src/core/text.h"

#include "kernels/base/size.h"

#include <ctype.h>
#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int gp_utf8_length(const char *text) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    const int length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

bool gp_text_is_utf16(const char *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "\xff\xfe") || GP_STARTS_WITH(bytes, size, "\xfe\xff");
}

int gp_text_from_utf16(const char *bytes, size_t *size, char **text, gp_error *err) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return GP_FAIL(err, GP_ESYSTEM, "this system cannot convert UTF-16; save it as UTF-8");
    size_t room = *size / 2 * 3;
    char *from = (char *)bytes;
    char *to = *text = malloc(room + 1);
    int rc = to ? GP_OK : GP_FAIL_MEMORY(err);
    if (to && iconv(converter, &from, size, &to, &room) == (size_t)-1) {
        rc = GP_FAIL(err, GP_EDATA, "it starts as UTF-16, but byte %td on is not", from - bytes);
        free(*text);
    } else {
        *size = (size_t)(to - *text);
    }
    iconv_close(converter);
    return rc;
}

char *gp_text_copy(const char *from, size_t size) {
    static const struct {
        const char *from, *to;
    } spellings[] = {{"\xef\xbb\xbf", ""}, {"\xe2\x88\x92", "-"}, {"\xc2\xa0", " "}};
    char *const copy = malloc(size + 1);
    if (!copy)
        return NULL;
    char *to = copy;
    for (const char *end = from + size; from < end;) {
        int i = (unsigned char)*from < 0x80 ? GP_COUNT(spellings) : 0;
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

bool gp_scan_whole(const char **text, int64_t *value) {
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    *value = strtoll(*text, &end, 10);
    *text = end;
    return *value <= GP_MAX_SIDE;
}

bool gp_scan_number(const char **text, double *value) {
    char *end;
    *value = strtod(*text, &end);
    if (end != *text && *end == '/') {
        *text = end + 1;
        *value /= strtod(*text, &end);
    }
    const bool found = end != *text;
    *text = end;
    return found;
}

int64_t gp_text_numbers(const char *text, double *values, int64_t room) {
    int64_t count = 0;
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

int gp_text_names(const char *bytes, size_t size, int (*take)(void *context, char *name),
                  void *context, gp_error *err) {
    const bool by_nuls = memchr(bytes, '\0', size);
    const int ending = by_nuls ? '\0' : memchr(bytes, '\n', size) ? '\n' : '\r';
    const char *const end = bytes + size;
    if (GP_STARTS_WITH(bytes, size, "\xef\xbb\xbf"))
        bytes += 3;
    int rc = GP_OK;
    for (const char *stop; bytes < end && rc == GP_OK; bytes = stop + (stop < end)) {
        if (!(stop = memchr(bytes, ending, (size_t)(end - bytes))))
            stop = end;
        if (by_nuls && stop == bytes)
            return GP_FAIL(err, GP_EDATA, "it has an empty name; " GP_NAMES_HINT);
        char *name =
            strndup(bytes, (size_t)(stop - bytes) - (!by_nuls && stop > bytes && stop[-1] == '\r'));
        if (!name)
            return GP_FAIL_MEMORY(err);
        if (by_nuls || name[strspn(name, GP_BLANKS)])
            rc = take(context, name);
        free(name);
    }
    return rc;
}
