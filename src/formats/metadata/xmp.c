#include "src/formats/metadata/xmp.h"

#include "kernels/base/size.h"
#include "src/core/text.h"

#include <expat.h>
#include <stdio.h>
#include <stdlib.h>

#define ADOBE "http://ns.adobe.com/"
#define GOOGLE "http://ns.google.com/photos/"

/* The first three are never declared with the properties. */
static const gp_xmp_namespace usual[] = {
    {"", ""},
    {"xml", "http://www.w3.org/XML/1998/namespace"},
    {"rdf", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"},
    {"dc", "http://purl.org/dc/elements/1.1/"},
    {"xmp", ADOBE "xap/1.0/"},
    {"xmpRights", ADOBE "xap/1.0/rights/"},
    {"xmpNote", ADOBE "xmp/note/"},
    {"photoshop", ADOBE "photoshop/1.0/"},
    {"tiff", ADOBE "tiff/1.0/"},
    {"exif", ADOBE "exif/1.0/"},
    {"aux", ADOBE "exif/1.0/aux/"},
    {"exifEX", "http://cipa.jp/exif/1.0/"},
    {"lr", ADOBE "lightroom/1.0/"},
    {"pdf", ADOBE "pdf/1.3/"},
    {"Iptc4xmpCore", "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/"},
    {"Iptc4xmpExt", "http://iptc.org/std/Iptc4xmpExt/2008-02-29/"},
    {"plus", "http://ns.useplus.org/ldf/xmp/1.0/"},
    {"cc", "http://creativecommons.org/ns#"},
    {"hdrgm", ADOBE "hdr-gain-map/1.0/"},
    {"HDRGainMap", "http://ns.apple.com/HDRGainMap/1.0/"},
    {"apdi", "http://ns.apple.com/pixeldatainfo/1.0/"},
    {"Container", GOOGLE "1.0/container/"},
    {"GCamera", GOOGLE "1.0/camera/"},
    {"GDepth", GOOGLE "1.0/depthmap/"},
    {"GImage", GOOGLE "1.0/image/"},
    {"GPano", GOOGLE "1.0/panorama/"},
    {"mwg-rs", "http://www.metadataworkinggroup.com/schemas/regions/"},
    {"MP", "http://ns.microsoft.com/photo/1.2/"},
    {"Device", GOOGLE "dd/1.0/device/"},
};

enum { NO_SPACE, XML_SPACE, RDF_SPACE, USUAL = GP_COUNT(usual) };

/* These keep time and memory in proportion to the packet. */
enum { MAX_DEPTH = 48, MAX_URI = 512, MAX_PREFIX = 64, MAX_PROPERTIES = 4096, MAX_NODES = 1 << 19 };

#define SEPARATOR "\1" /* between the parts of a name from expat, since XML cannot hold it */

static const gp_xmp_namespace *namespace_at(const gp_xmp *xmp, int space) {
    return space < USUAL ? &usual[space] : &xmp->others[space - USUAL];
}

static bool spells(gp_span span, const char *word) {
    return strncmp(word, (const char *)span.at, span.size) == 0 && !word[span.size];
}

static int find_prefix(const gp_xmp *xmp, gp_span prefix) {
    for (int space = 0; space < USUAL + xmp->other_count; space++) {
        if (spells(prefix, namespace_at(xmp, space)->prefix))
            return space;
    }
    return -1;
}

/* Keeps the file's prefix unless another namespace has that. Returns -1 if it cannot be added. */
static int add_namespace(gp_xmp *xmp, gp_span uri, gp_span prefix) {
    char made[16];
    for (int n = xmp->other_count; prefix.size > MAX_PREFIX || find_prefix(xmp, prefix) >= 0; n++)
        prefix = (gp_span){(uint8_t *)made, (size_t)snprintf(made, sizeof made, "ns%d", n)};
    if (xmp->other_count == GP_XMP_MAX_NAMESPACES)
        return -1;
    char *both = calloc(1, prefix.size + uri.size + 2);
    if (!both) {
        xmp->out_of_memory = true;
        return -1;
    }
    xmp->others[xmp->other_count] = (gp_xmp_namespace){
        memcpy(both, prefix.at, prefix.size), memcpy(both + prefix.size + 1, uri.at, uri.size)};
    return USUAL + xmp->other_count++;
}

static gp_xmp_node *new_node(gp_xmp *xmp, int space, gp_span local) {
    const char *prefix = namespace_at(xmp, space)->prefix;
    gp_xmp_node *node = malloc(sizeof *node + strlen(prefix) + local.size + 2);
    xmp->out_of_memory |= !node;
    if (node) {
        *node = (gp_xmp_node){.space = space};
        char *end = stpcpy(stpcpy(node->name, prefix), *prefix ? ":" : "");
        *(char *)mempcpy(end, local.at, local.size) = '\0';
    }
    return node;
}

static void add_text(gp_xmp *xmp, gp_xmp_node *node, const char *text, size_t length) {
    if (!node->text || node->length + length >= node->room) {
        const size_t room = 2 * node->length + length + 1;
        char *larger = realloc(node->text, room);
        if (!larger) {
            xmp->out_of_memory = true;
            return;
        }
        node->text = larger;
        node->room = room;
    }
    *(char *)mempcpy(node->text + node->length, text, length) = '\0';
    node->length += length;
}

/* The children take their parent's place in the list, so that this needs no recursion. */
static void free_nodes(gp_xmp_node *node) {
    while (node) {
        gp_xmp_node *next = node->children;
        if (next) {
            node->children = next->next;
            next->next = node;
        } else {
            next = node->next;
            free(node->text);
            free(node);
        }
        node = next;
    }
}

void gp_xmp_free(gp_xmp *xmp) {
    free_nodes(xmp->properties);
    free_nodes(xmp->about);
    for (int i = 0; i < xmp->other_count; i++)
        free((void *)xmp->others[i].prefix);
}

/* Returns the link to the property, or the one that ends the list. */
static gp_xmp_node **find(gp_xmp_node *const *link, const char *name) {
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    return (gp_xmp_node **)link;
}

/* Below rdf:RDF lie descriptions, and below those the properties. */
enum { DESCRIPTIONS = 1, PROPERTIES };

typedef struct parsing {
    XML_Parser parser;
    gp_xmp *xmp;
    gp_xmp_filter *keeps;
    int depth;      /* the open elements */
    int rdf;        /* the depth of rdf:RDF while that is open, or 0 */
    int dropped;    /* likewise for an element that is left out */
    int last_space; /* which the next name is likely to have too */
    int property_count, node_count;
    int64_t end; /* of the root element, once it has ended */
    gp_xmp_node *properties;
    gp_xmp_node *open[MAX_DEPTH + 1];
    gp_xmp_node **tails[MAX_DEPTH + 2]; /* by level: where the next node goes */
} parsing;

static void give_up(parsing *p) {
    p->dropped = -1;
    XML_StopParser(p->parser, XML_FALSE);
}

static gp_span next_part(const char **name) {
    const gp_span part = {(const uint8_t *)*name, strcspn(*name, SEPARATOR)};
    *name += part.size + ((*name)[part.size] != '\0');
    return part;
}

/* expat gives the namespace, the local name and the prefix, or just as many as there are. */
static gp_xmp_node *node_named(parsing *p, const char *name) {
    const gp_span uri = next_part(&name);
    if (!*name)
        return new_node(p->xmp, NO_SPACE, uri);
    const gp_span local = next_part(&name);
    int space = p->last_space;
    if (!spells(uri, namespace_at(p->xmp, space)->uri)) {
        const int count = USUAL + p->xmp->other_count;
        for (space = 0; space < count && !spells(uri, namespace_at(p->xmp, space)->uri);)
            space++;
        if (space == count && (space = add_namespace(p->xmp, uri, next_part(&name))) < 0)
            return NULL;
    }
    return new_node(p->xmp, p->last_space = space, local);
}

/* Returns NULL if the node is left out. */
static gp_xmp_node *add_node(parsing *p, const char *name, int level) {
    gp_xmp_node *node = node_named(p, name);
    if (!node) {
        give_up(p);
        return NULL;
    }
    /* A description's own attributes are not properties. */
    if (level == PROPERTIES && !p->keeps && !p->xmp->about &&
        strcmp(node->name, "rdf:about") == 0) {
        p->tails[level + 1] = &node->children;
        return p->xmp->about = node;
    }
    const bool is_property = level > PROPERTIES || node->space > RDF_SPACE;
    if (!is_property || (p->keeps && !p->keeps(node->name, level > PROPERTIES))) {
        p->xmp->changed |= is_property;
        free(node);
        return NULL;
    }
    *p->tails[level] = node;
    p->tails[level] = &node->next;
    p->tails[level + 1] = &node->children;
    if (++p->node_count > MAX_NODES ||
        (level == PROPERTIES && ++p->property_count > MAX_PROPERTIES))
        give_up(p);
    return node;
}

static void start_element(void *context, const char *name, const char **attributes) {
    parsing *p = context;
    if (++p->depth >= MAX_DEPTH)
        give_up(p);
    if (p->dropped)
        return;
    if (!p->rdf) {
        const bool in_rdf = spells(next_part(&name), usual[RDF_SPACE].uri);
        p->rdf = in_rdf && spells(next_part(&name), "RDF") ? p->depth : 0;
        return;
    }
    const int level = p->depth - p->rdf;
    if (level >= PROPERTIES && !(p->open[level] = add_node(p, name, level)) && !p->dropped)
        p->dropped = p->depth;
    for (; !p->dropped && *attributes; attributes += 2) {
        gp_xmp_node *node = add_node(p, attributes[0], level + 1);
        if (node) {
            node->attribute = level > DESCRIPTIONS;
            add_text(p->xmp, node, attributes[1], strlen(attributes[1]));
        }
    }
}

static void end_element(void *context, const char *name) {
    parsing *p = context;
    if (p->depth == p->dropped)
        p->dropped = 0;
    if (p->depth == p->rdf)
        p->rdf = 0;
    /* Writers leave all kinds of padding after the root. */
    if (--p->depth == 0 && !p->dropped) {
        p->end = XML_GetCurrentByteIndex(p->parser) + XML_GetCurrentByteCount(p->parser);
        XML_StopParser(p->parser, XML_FALSE);
    }
}

static void take_text(void *context, const char *text, int length) {
    parsing *p = context;
    if (p->rdf && !p->dropped && p->depth - p->rdf >= PROPERTIES)
        add_text(p->xmp, p->open[p->depth - p->rdf], text, (size_t)length);
}

static void check_namespace(void *context, const char *prefix, const char *uri) {
    if (uri && strlen(uri) > MAX_URI)
        give_up(context);
}

/* XMP has no document type, and so no entities to expand. */
static void refuse_doctype(void *context, const char *name, const char *system, const char *public,
                           int has_subset) {
    give_up(context);
}

/* An earlier packet's property stands. */
static void merge(gp_xmp *xmp, gp_xmp_node *later) {
    if (!xmp->properties) {
        xmp->properties = later;
        return;
    }
    for (gp_xmp_node *next; later; later = next) {
        next = later->next;
        later->next = NULL;
        gp_xmp_node **link = find(&xmp->properties, later->name);
        xmp->damaged |= *link != NULL;
        if (*link)
            free_nodes(later);
        else
            *link = later;
    }
}

/* Returns how many bytes are done with. */
static size_t parse_packet(parsing *p, gp_span packet) {
    p->tails[PROPERTIES] = &p->properties;
    if (!(p->parser = XML_ParserCreateNS(NULL, *SEPARATOR))) {
        p->xmp->out_of_memory = true;
        return packet.size;
    }
    XML_SetReturnNSTriplet(p->parser, XML_TRUE);
    XML_SetUserData(p->parser, p);
    XML_SetElementHandler(p->parser, start_element, end_element);
    XML_SetCharacterDataHandler(p->parser, take_text);
    XML_SetStartNamespaceDeclHandler(p->parser, check_namespace);
    XML_SetStartDoctypeDeclHandler(p->parser, refuse_doctype);
    XML_Parse(p->parser, (const char *)packet.at, (int)gp_min((int64_t)packet.size, INT32_MAX / 2),
              XML_TRUE);
    p->xmp->out_of_memory |= XML_GetErrorCode(p->parser) == XML_ERROR_NO_MEMORY;
    XML_ParserFree(p->parser);
    if (p->end > 0) {
        merge(p->xmp, p->properties);
        return (size_t)p->end;
    }
    free_nodes(p->properties);
    p->xmp->damaged = p->xmp->changed = true;
    return 0;
}

void gp_xmp_parse(gp_xmp *xmp, gp_span packets, gp_xmp_filter *keeps) {
    enum { MAX_PACKETS = 4 };
    xmp->changed |= packets.size && memchr(packets.at, 0, packets.size);
    for (int i = 0; !gp_is_padding(packets.at, packets.size); i++) {
        if (i == MAX_PACKETS) {
            xmp->damaged = true;
            return;
        }
        parsing p = {.xmp = xmp, .keeps = keeps};
        gp_take(&packets, parse_packet(&p, packets));
        const uint8_t *next = memmem(packets.at, packets.size, "\0<", 2);
        gp_take(&packets, next ? (size_t)(next + 1 - packets.at) : packets.size);
    }
}

static bool has_text(const gp_xmp_node *node) { // NOLINT(misc-no-recursion): at most MAX_DEPTH
    bool found = node->text && node->space != XML_SPACE &&
                 !gp_is_padding((const uint8_t *)node->text, node->length);
    for (const gp_xmp_node *child = node->children; child && !found; child = child->next)
        found = has_text(child);
    return found;
}

bool gp_xmp_says(const gp_xmp *xmp, const char *name) {
    const gp_xmp_node *property = *find(&xmp->properties, name);
    return property && has_text(property);
}

bool gp_xmp_remove(gp_xmp *xmp, const char *name) {
    const size_t length = strcspn(name, "*");
    bool found = false;
    for (gp_xmp_node **link = &xmp->properties; *link;) {
        gp_xmp_node *node = *link;
        if (strncmp(node->name, name, length + !name[length]) == 0) {
            *link = node->next;
            node->next = NULL;
            free_nodes(node);
            found = xmp->changed = true;
        } else {
            link = &node->next;
        }
    }
    return found;
}

void gp_xmp_update(gp_xmp *xmp, const char *name, const char *text) {
    for (gp_xmp_node *node = xmp->properties; (node = *find(&node, name)); node = node->next) {
        if (node->children || !node->text || strcmp(node->text, text) != 0) {
            free_nodes(node->children);
            node->children = NULL;
            node->length = 0;
            add_text(xmp, node, text, strlen(text));
            xmp->changed = true;
        }
    }
}

/* Puts a node with a usual prefix at a link, unless one is there. Returns whichever is. */
static gp_xmp_node *need(gp_xmp *xmp, gp_xmp_node **link, const char *name) {
    if (!*link) {
        const size_t prefix = strcspn(name, ":");
        const char *local = name + prefix + 1;
        *link = new_node(xmp, find_prefix(xmp, (gp_span){(const uint8_t *)name, prefix}),
                         (gp_span){(const uint8_t *)local, strlen(local)});
    }
    return *link;
}

void gp_xmp_add(gp_xmp *xmp, const char *name, const char *array, const char *text) {
    const bool translated = array && strcmp(array, "rdf:Alt") == 0;
    gp_xmp_node **link = find(&xmp->properties, name);
    if (*link && (!array || translated))
        return;
    gp_xmp_node *node = need(xmp, link, name);
    if (node && array && (node = need(xmp, &node->children, array))) {
        for (link = &node->children; *link;)
            link = &(*link)->next;
        node = need(xmp, link, "rdf:li");
    }
    if (node)
        add_text(xmp, node, text, strlen(text));
    if (node && translated && (node = need(xmp, &node->children, "xml:lang"))) {
        node->attribute = true;
        add_text(xmp, node, "x-default", strlen("x-default"));
    }
    xmp->changed = true;
}

/* XML cannot hold most control characters, or U+FFFE and U+FFFF, so they are left out. */
static void put_text(FILE *to, const char *text, bool attribute) {
    for (const char *at = text ? text : ""; *at;) {
        const int length = gp_utf8_length(at);
        const uint8_t first = (uint8_t)*at;
        if (strchr(attribute ? "&<>\r\"\t\n" : "&<>\r", first))
            fprintf(to, "&#%d;", first);
        else if ((first >= ' ' || first == '\t' || first == '\n') &&
                 !(length == 3 && gp_big((const uint8_t *)at, 3) >> 1 == 0xefbfbe >> 1))
            fwrite_unlocked(at, 1, (size_t)length, to);
        at += length ? length : 1;
    }
}

static void put_attribute(FILE *to, const char *lead, const char *name, const char *value) {
    fprintf(to, " %s%s=\"", lead, name);
    put_text(to, value, true);
    fputc('"', to);
}

static void put_element(FILE *to, const gp_xmp_node *node) { // NOLINT(misc-no-recursion)
    fprintf(to, "<%s", node->name);
    const gp_xmp_node *child = node->children;
    for (; child && child->attribute; child = child->next)
        put_attribute(to, "", child->name, child->text);
    fputc('>', to);
    if (!node->children || (!child && !gp_is_padding((const uint8_t *)node->text, node->length)))
        put_text(to, node->text, false);
    for (; child; child = child->next)
        put_element(to, child);
    fprintf(to, "</%s>", node->name);
}

static void mark_used(const gp_xmp_node *node, bool *used) { // NOLINT(misc-no-recursion)
    for (; node; node = node->next) {
        used[node->space] = true;
        mark_used(node->children, used);
    }
}

int gp_xmp_write(const gp_xmp *xmp, bool wrapped, char **text, size_t *size, gp_error *err) {
    *text = NULL;
    FILE *to = xmp->out_of_memory ? NULL : open_memstream(text, size);
    if (!to)
        return GP_FAIL_MEMORY(err);
    if (wrapped)
        fputs("<?xpacket begin=\"\xef\xbb\xbf\" id=\"W5M0MpCehiHzreSzNTczkc9d\"?>\n", to);
    fprintf(to,
            "<x:xmpmeta xmlns:x=\"adobe:ns:meta/\">\n<rdf:RDF xmlns:rdf=\"%s\">\n"
            "<rdf:Description",
            usual[RDF_SPACE].uri);
    put_attribute(to, "", "rdf:about", xmp->about ? xmp->about->text : "");
    bool used[USUAL + GP_XMP_MAX_NAMESPACES] = {0};
    mark_used(xmp->properties, used);
    for (int space = RDF_SPACE + 1; space < USUAL + xmp->other_count; space++) {
        if (used[space])
            put_attribute(to, "xmlns:", namespace_at(xmp, space)->prefix,
                          namespace_at(xmp, space)->uri);
    }
    fputs(">\n", to);
    for (const gp_xmp_node *property = xmp->properties; property; property = property->next) {
        put_element(to, property);
        fputc('\n', to);
    }
    fputs("</rdf:Description>\n</rdf:RDF>\n</x:xmpmeta>", to);
    if (wrapped)
        fputs("\n<?xpacket end=\"w\"?>", to);
    const bool failed = ferror(to);
    return fclose(to) == 0 && !failed ? GP_OK : GP_FAIL_MEMORY(err);
}

/* No more than this is written for a node, with the namespaces that are not yet `declared`. */
static size_t most_written(const gp_xmp *xmp, const gp_xmp_node *node, // NOLINT(misc-no-recursion)
                           bool *declared) {
    enum { MARKUP = 16, ESCAPED = 5 };
    size_t bytes = 2 * strlen(node->name) + MARKUP;
    for (size_t i = 0; i < node->length; i++)
        bytes += strchr("&<>\r\"\t\n", node->text[i]) ? ESCAPED : 1;
    const gp_xmp_namespace *space = namespace_at(xmp, node->space);
    if (!declared[node->space])
        bytes += strlen(space->prefix) + ESCAPED * strlen(space->uri) + MARKUP;
    declared[node->space] = true;
    for (const gp_xmp_node *child = node->children; child; child = child->next)
        bytes += most_written(xmp, child, declared);
    return bytes;
}

void gp_xmp_split(gp_xmp *xmp, size_t most_bytes, gp_xmp *rest) {
    enum { WRAPPING = 512 };
    for (int i = 0; i < xmp->other_count && !rest->out_of_memory; i++) {
        const gp_xmp_namespace *space = &xmp->others[i];
        add_namespace(rest, (gp_span){(const uint8_t *)space->uri, strlen(space->uri)},
                      (gp_span){(const uint8_t *)space->prefix, strlen(space->prefix)});
    }
    rest->properties = xmp->properties;
    xmp->properties = NULL;
    gp_xmp_node **tail = &xmp->properties;
    bool declared[USUAL + GP_XMP_MAX_NAMESPACES] = {0};
    size_t bytes = WRAPPING;
    free_nodes(xmp->about); /* Both parts must have the same. */
    xmp->about = NULL;
    /* Many programs read only the first packet, so the usual namespaces have the first turn. */
    for (int turn = 0; turn < 2; turn++) {
        for (gp_xmp_node **link = &rest->properties; *link;) {
            gp_xmp_node *node = *link;
            bool trial[GP_COUNT(declared)];
            memcpy(trial, declared, sizeof trial);
            const size_t more = most_written(xmp, node, trial);
            if ((turn == 0 && node->space >= USUAL) || bytes + more > most_bytes) {
                link = &node->next;
                continue;
            }
            memcpy(declared, trial, sizeof trial);
            bytes += more;
            *link = node->next;
            node->next = NULL;
            *tail = node;
            tail = &node->next;
        }
    }
}
