#include "src/formats/tiff/header/xml.h"

#include "kernels/base/size.h"
#include "src/formats/metadata/personal.h"

#include <expat.h>
#include <math.h>
#include <stdlib.h>

const char *gp_xml_get(const gp_xml_element *element, const char *name) {
    for (const char **at = element->attributes; *at; at += 2) {
        if (strcmp(*at, name) == 0)
            return at[1];
    }
    return "";
}

double gp_xml_number(const gp_xml_element *element, const char *name, double otherwise) {
    const char *text = gp_xml_get(element, name);
    char *end;
    const double number = strtod(text, &end);
    return end > text && isfinite(number) ? number : otherwise;
}

void gp_xml_set(gp_xml_element *element, const char *name, const char *value) {
    struct gp_xml_change *change = &element->changes[element->change_count++];
    change->name = name;
    snprintf(change->value, sizeof change->value, "%s", value);
}

void gp_xml_set_number(gp_xml_element *element, const char *name, double value) {
    char text[sizeof element->changes->value];
    snprintf(text, sizeof text, "%.12g", value);
    gp_xml_set(element, name, text);
}

typedef struct visit {
    XML_Parser parser;
    gp_xml_visitor visitor;
    FILE *copy;
    int depth;
    int passed_over; /* the depth within such an element, or 0 */
    bool in_tag;     /* The copy's last start tag lacks its end, as the element may be empty. */
    char text[GP_MAX_FIELD_NAME];
} visit;

static void put_escaped(FILE *copy, const char *text, size_t length, const char *special) {
    for (const char *at = text; at < text + length; at++) {
        if (!strchr(special, *at))
            fputc(*at, copy);
        else if (*at < ' ')
            fprintf(copy, "&#%d;", *at);
        else
            fputs(*at == '<'   ? "&lt;"
                  : *at == '>' ? "&gt;"
                  : *at == '&' ? "&amp;"
                               : "&quot;",
                  copy);
    }
}

static void put_attribute(FILE *copy, const char *name, const char *value) {
    fprintf(copy, " %s=\"", name);
    put_escaped(copy, value, strlen(value), "<>&\"\t\n\r");
    fputc('"', copy);
}

/* Returns whether what comes next is copied, and makes way for it. */
static bool copies(visit *v) {
    if (!v->copy || v->passed_over)
        return false;
    fputs(v->in_tag ? ">" : "", v->copy);
    v->in_tag = false;
    return true;
}

static void put_attributes(const visit *v, gp_xml_element *element) {
    FILE *copy = v->copy;
    struct gp_xml_change *end = element->changes + element->change_count;
    for (const char **at = element->attributes; *at; at += 2) {
        if (v->visitor.drops && strncmp(*at, "xmlns", strlen("xmlns")) != 0 &&
            v->visitor.drops(*at))
            continue;
        struct gp_xml_change *change = element->changes;
        while (change < end && strcmp(change->name, *at) != 0)
            change++;
        if (change == end || *change->value)
            put_attribute(copy, *at, change == end ? at[1] : change->value);
        if (change < end)
            *change->value = '\0';
    }
    for (const struct gp_xml_change *change = element->changes; change < end; change++) {
        if (*change->value)
            put_attribute(copy, change->name, change->value);
    }
}

static const char *without_prefix(const char *name) {
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

static void start_element(void *context, const char *name, const char **attributes) {
    visit *v = context;
    gp_xml_element element = {without_prefix(name), v->depth++, .attributes = attributes};
    *v->text = '\0';
    if (!v->passed_over && !v->visitor.start(v->visitor.context, &element))
        v->passed_over = v->depth;
    if (copies(v)) {
        fprintf(v->copy, "<%s", name);
        put_attributes(v, &element);
        fputs(element.emptied ? "/>" : "", v->copy);
        v->in_tag = !element.emptied;
        v->passed_over = element.emptied ? v->depth : 0;
    }
}

static void end_element(void *context, const char *name) {
    visit *v = context;
    if (!v->passed_over && v->visitor.end)
        v->visitor.end(v->visitor.context,
                       &(gp_xml_element){.name = without_prefix(name), .depth = v->depth - 1},
                       v->text);
    if (!v->passed_over && v->in_tag) {
        fputs("/>", v->copy);
        v->in_tag = false;
    } else if (copies(v)) {
        fprintf(v->copy, "</%s>", name);
    }
    if (v->passed_over == v->depth--)
        v->passed_over = 0;
}

static void take_text(void *context, const char *text, int length) {
    visit *v = context;
    const size_t used = strlen(v->text);
    strncat(v->text, text, (size_t)gp_min(length, (int64_t)(sizeof v->text - 1 - used)));
    if (copies(v))
        put_escaped(v->copy, text, (size_t)length, "<>&\r");
}

static void take_comment(void *context, const char *text) {
    visit *v = context;
    if (copies(v))
        fprintf(v->copy, "<!--%s-->", text);
}

/* Neither OME nor GDAL has a document type, and so there are no entities to expand. */
static void refuse_doctype(void *context, const char *name, const char *system, const char *public,
                           int has_subset) {
    XML_StopParser(((visit *)context)->parser, XML_FALSE);
}

bool gp_xml_visit(gp_span xml, gp_xml_visitor visitor, FILE *copy) {
    visit v = {xml.size < INT32_MAX / 2 ? XML_ParserCreate(NULL) : NULL, visitor, .copy = copy};
    if (!v.parser)
        return false;
    XML_SetUserData(v.parser, &v);
    XML_SetElementHandler(v.parser, start_element, end_element);
    XML_SetCharacterDataHandler(v.parser, take_text);
    XML_SetCommentHandler(v.parser, take_comment);
    XML_SetStartDoctypeDeclHandler(v.parser, refuse_doctype);
    const bool fine = XML_Parse(v.parser, (const char *)xml.at, (int)xml.size, XML_TRUE);
    XML_ParserFree(v.parser);
    return fine;
}
