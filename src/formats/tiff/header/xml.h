/* Reading XML through expat, and copying it with changes on the way. */
#ifndef GP_FORMATS_TIFF_HEADER_XML_H
#define GP_FORMATS_TIFF_HEADER_XML_H

#include "src/formats/bytes.h"

#include <stdio.h>

enum { GP_XML_MAX_CHANGES = 16 };

typedef struct gp_xml_element {
    const char *name; /* without its prefix */
    int depth;        /* 0 for the root */
    const char **attributes;
    bool emptied; /* Set this for a copy without the element's content. */
    int change_count;
    struct gp_xml_change {
        const char *name;
        char value[32];
    } changes[GP_XML_MAX_CHANGES];
} gp_xml_element;

/* An attribute's value, or "". */
const char *gp_xml_get(const gp_xml_element *element, const char *name);

/* An attribute's number, or `otherwise` if it has none that is finite. */
double gp_xml_number(const gp_xml_element *element, const char *name, double otherwise);

/* These change an attribute in the copy. An empty value removes it. */
void gp_xml_set(gp_xml_element *element, const char *name, const char *value);
void gp_xml_set_number(gp_xml_element *element, const char *name, double value);

typedef struct gp_xml_visitor {
    /* Returns false to pass over the element and all that is in it. */
    bool (*start)(void *context, gp_xml_element *element);

    /* Optional. The element has no attributes. The text is the start of what came since the last
     * tag. */
    void (*end)(void *context, const gp_xml_element *element, const char *text);
    void *context;
    bool (*drops)(const char *attribute); /* Optional. It picks attributes that the copy lacks. */
} gp_xml_visitor;

/* Returns whether the XML is well formed. `copy` may be NULL; it gets no XML declaration. */
bool gp_xml_visit(gp_span xml, gp_xml_visitor visitor, FILE *copy);

#endif
