/* No JSON library is used, because Python's JSON has NaN and integers of any size, and because JSON
 * also comes in the midst of other text. */
#include "src/formats/metadata/redact.h"

#include "src/formats/bytes.h"
#include "src/formats/metadata/dicom.h"
#include "src/formats/metadata/personal.h"

/* Places in the text count its units of one or two bytes. */
typedef struct editor {
    gp_free_text text;
    size_t width, length;
    size_t kept; /* how many units have moved up to the start */
} editor;

typedef struct field_name {
    char text[GP_MAX_FIELD_NAME];
} field_name;

static editor editor_of(gp_free_text text) {
    const size_t width = text.wide ? 2 : 1;
    return (editor){text, width, .length = text.size / width};
}

/* Returns '?' for all that is not ASCII, and a line end beyond the text. */
static char at(const editor *e, size_t place) {
    if (place >= e->length)
        return '\n';
    const uint64_t unit =
        gp_number_at(e->text.bytes + place * e->width, (int)e->width, e->text.big_endian);
    return (char)(unit > 127 ? '?' : unit ? unit : ' ');
}

static size_t find(const editor *e, size_t place, const char *any) {
    while (place < e->length && !strchr(any, at(e, place)))
        place++;
    return place;
}

static size_t skip_blanks(const editor *e, size_t place) {
    while (place < e->length && strchr(GP_PADDING, at(e, place)))
        place++;
    return place;
}

static field_name name_between(const editor *e, size_t first, size_t end) {
    field_name name;
    size_t count = 0;
    while (first < end && count + 1 < sizeof name.text)
        name.text[count++] = at(e, first++);
    name.text[count] = '\0';
    return name;
}

static void keep(editor *e, size_t first, size_t end) {
    uint8_t *bytes = e->text.bytes;
    memmove(bytes + e->kept * e->width, bytes + first * e->width, (end - first) * e->width);
    e->kept += end - first;
}

/* A string ends with its line at the latest, so that a stray quote in prose hides little. */
static size_t end_of_string(const editor *e, size_t place) {
    place++;
    while (place < e->length && !strchr("\"\n", at(e, place)))
        place += at(e, place) == '\\' && place + 1 < e->length ? 2 : 1;
    return place + (at(e, place) == '"');
}

static size_t end_of_value(const editor *e, size_t place) {
    for (size_t depth = 0; place < e->length;) {
        const char c = at(e, place);
        if (depth == 0 && strchr(",]}\r\n", c))
            break;
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        place = c == '"' ? end_of_string(e, place) : place + 1;
    }
    return place;
}

/* A member takes the comma after it along. The last of an object takes the comma before it. */
static size_t drop_member(editor *e, size_t colon) {
    const size_t end = end_of_value(e, skip_blanks(e, colon + 1));
    const size_t next = skip_blanks(e, end);
    if (at(e, next) == ',')
        return skip_blanks(e, next + 1);
    while (e->kept && strchr(GP_PADDING ",", at(e, e->kept - 1)))
        e->kept--;
    return end;
}

static void redact_members(editor *e) {
    for (size_t place = 0; place < e->length;) {
        const size_t quote = find(e, place, "\"");
        keep(e, place, quote);
        if (quote == e->length)
            break;
        const size_t end = end_of_string(e, quote);
        const size_t colon = skip_blanks(e, end);
        if (at(e, colon) == ':' && gp_is_personal(name_between(e, quote, end).text)) {
            place = drop_member(e, colon);
        } else {
            keep(e, quote, end);
            place = end;
        }
    }
}

/* A value may go on over the next lines. In ImageJ's list of DICOM tags, such a line can have a
 * colon of its own. Lines of JSON and XML are left alone, since they must stay well formed. */
static void redact_lines(editor *e) {
    bool dropping = false;
    bool among_tags = false;
    for (size_t place = 0, end; place < e->length; place = end) {
        const size_t stop = find(e, place, ":=\"<\r\n");
        const char separator = at(e, stop);
        end = find(e, stop, "\r\n");
        end += end < e->length;
        const field_name name = name_between(e, place, stop);
        const bool tagged = gp_has_dicom_tag(name.text);
        if (separator == '=' || (separator == ':' && (tagged || !among_tags))) {
            dropping = gp_is_personal(name.text);
            among_tags = tagged && dropping;
        } else if (!among_tags && strchr("\"<", separator)) {
            dropping = false;
        }
        if (!dropping)
            keep(e, place, end);
    }
}

size_t gp_redact(gp_free_text text) {
    editor e = editor_of(text);
    redact_members(&e);
    e.length = e.kept;
    e.kept = 0;
    redact_lines(&e);
    return e.kept * e.width;
}

size_t gp_drop_stale_tags(gp_free_text text, unsigned changes) {
    editor e = editor_of(text);
    for (size_t place = 0, end; place < e.length; place = end) {
        const size_t stop = find(&e, place, ":\r\n");
        end = find(&e, stop, "\r\n");
        end += at(&e, end) == '\r';
        end += end < e.length && at(&e, end) == '\n';
        if (at(&e, stop) != ':' || !gp_has_stale_tag(name_between(&e, place, stop).text, changes))
            keep(&e, place, end);
    }
    return e.kept * e.width;
}

bool gp_is_personal_text(gp_free_text name) {
    const editor e = editor_of(name);
    return gp_is_personal(name_between(&e, 0, e.length).text);
}
