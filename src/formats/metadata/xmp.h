/* XMP as a list of properties, which can be edited and written again. A name has the usual prefix
 * of its namespace, such as "dc:creator", whichever prefix the file gave it. */
#ifndef GP_FORMATS_METADATA_XMP_H
#define GP_FORMATS_METADATA_XMP_H

#include "kernels/base/error.h"
#include "src/formats/bytes.h"

/* What comes before the packet in a JPEG's segment, with its NUL. */
#define GP_XMP_PREFIX "http://ns.adobe.com/xap/1.0/\0"

enum { GP_XMP_MAX_NAMESPACES = 256 };

/* An element or an attribute. */
typedef struct gp_xmp_node {
    struct gp_xmp_node *next, *children;
    char *text; /* or NULL */
    size_t length, room;
    int space; /* its namespace's place in the list */
    bool attribute;
    char name[];
} gp_xmp_node;

typedef struct gp_xmp_namespace {
    const char *prefix, *uri;
} gp_xmp_namespace;

/* Start from a zeroed struct. */
typedef struct gp_xmp {
    gp_xmp_node *properties; /* all as elements */
    gp_xmp_node *about;      /* the first rdf:about, if there was no filter; or NULL */
    bool changed;            /* The parsed bytes can no longer stand for it. */
    bool damaged;            /* Something could not be read, and is left out. */
    bool out_of_memory;      /* Writing will fail. */
    int other_count;
    gp_xmp_namespace others[GP_XMP_MAX_NAMESPACES]; /* those that have no usual prefix */
} gp_xmp;

/* Says whether to keep a property, or an element or attribute that is `nested` in one. */
typedef bool gp_xmp_filter(const char *name, bool nested);

/* Takes any bytes, or none. A NUL comes between packets. A packet that is not well formed gives
 * nothing. The filter may be NULL. */
void gp_xmp_parse(gp_xmp *xmp, gp_span packets, gp_xmp_filter *keeps);

void gp_xmp_free(gp_xmp *xmp);

/* Whether the property is there and is not empty. */
bool gp_xmp_says(const gp_xmp *xmp, const char *name);

/* Returns whether there was such a property. The name may end with a `*`. */
bool gp_xmp_remove(gp_xmp *xmp, const char *name);

/* Gives a simple property a new value, if the property is there. */
void gp_xmp_update(gp_xmp *xmp, const char *name, const char *text);

/* Adds a property with this UTF-8 text, or an item to the property if `array` is "rdf:Seq",
 * "rdf:Bag" or "rdf:Alt". Only the first text counts for a simple one or an "rdf:Alt". */
void gp_xmp_add(gp_xmp *xmp, const char *name, const char *array, const char *text);

/* Moves the properties that would make the packet longer than `most_bytes` to a zeroed `rest`. */
void gp_xmp_split(gp_xmp *xmp, size_t most_bytes, gp_xmp *rest);

/* Gives text to free, even on failure. It is a packet if `wrapped`, and otherwise bare XML. */
int gp_xmp_write(const gp_xmp *xmp, bool wrapped, char **text, size_t *size, gp_error *err);

#endif
