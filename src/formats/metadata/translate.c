#include "src/formats/metadata/translate.h"

#include "src/formats/metadata/iptc.h"
#include "src/formats/metadata/texts.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

enum { DATE_TEXT = 64, MOST_ITEMS = 4096 };

/* As the IPTC Photo Metadata Standard and the XMP specification pair them. */
typedef struct pairing {
    const char *property, *array;
    const char *keywords[2];
    int number; /* in IPTC's second record, or 0 */
    int time;   /* for a date: the number of its time */
} pairing;

static const pairing pairings[] = {
    {"dc:creator", "rdf:Seq", .keywords = {"Author", "Artist"}, 80},
    {"dc:rights", "rdf:Alt", .keywords = {"Copyright"}, 116},
    {"dc:title", "rdf:Alt", .keywords = {"Title"}, 5},
    {"dc:description", "rdf:Alt", .keywords = {"Description", "Caption"}, 120},
    {"dc:subject", "rdf:Bag", .keywords = {"Keywords"}, 25},
    {"xmpRights:UsageTerms", "rdf:Alt", .keywords = {"Disclaimer"}},
    {"exif:UserComment", "rdf:Alt", .keywords = {GP_COMMENT}},
    {"photoshop:AuthorsPosition", .number = 85},
    {"photoshop:Headline", .number = 105},
    {"photoshop:Credit", .number = 110},
    {"photoshop:Source", .number = 115},
    {"photoshop:CaptionWriter", .number = 122},
    {"photoshop:DateCreated", .number = 55, .time = 60},
    {"xmp:CreateDate", NULL, {"Creation Time"}, 62, 63},
};

static bool has_keyword(const pairing *pair, const char *keyword) {
    return (pair->keywords[0] && strcasecmp(pair->keywords[0], keyword) == 0) ||
           (pair->keywords[1] && strcasecmp(pair->keywords[1], keyword) == 0);
}

bool gp_translates_keyword(const char *keyword) {
    bool found = false;
    for (int i = 0; i < GP_COUNT(pairings); i++)
        found |= has_keyword(&pairings[i], keyword);
    return found;
}

bool gp_translates_iptc(int id) {
    bool found = false;
    for (const pairing *pair = pairings; pair < pairings + GP_COUNT(pairings); pair++)
        found |= (pair->number && id == GP_IPTC_ID(2, pair->number)) ||
                 (pair->time && id == GP_IPTC_ID(2, pair->time));
    return found;
}

/* IPTC's form, the one that PNG recommends, EXIF's and others become ISO 8601. Any other text is
 * returned as it is. */
static const char *iso_date(const char *text, char iso[DATE_TEXT]) {
    static const char *const forms[] = {
        "%Y%m%d %H%M%S", "%a, %d %b %Y %T", "%a %d %b %Y %T", "%d %b %Y %T", "%Y:%m:%d %T",
        "%Y-%m-%d %T",   "%a %b %d %T %Y",  "%Y:%m:%d",       "%d %b %Y",    "%Y%m%d"};
    enum { WITH_TIME = 7 };
    for (int i = 0; i < GP_COUNT(forms); i++) {
        struct tm time = {0};
        const char *rest = strptime(text, forms[i], &time);
        if (!rest)
            continue;
        rest += strspn(rest, " ");
        const bool universal = strcmp(rest, "GMT") == 0 || strcmp(rest, "UTC") == 0;
        const char *end = universal || !*rest ? "" : strptime(rest, "%z", &time);
        if (!end || *end || time.tm_year < -900)
            continue;
        const size_t length = strftime(iso, DATE_TEXT, i < WITH_TIME ? "%FT%T" : "%F", &time);
        const int minutes = (int)labs(time.tm_gmtoff) / 60;
        if (*rest && i < WITH_TIME)
            snprintf(iso + length, DATE_TEXT - length, "%c%02d:%02d",
                     time.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
        return iso;
    }
    return text;
}

static void add(gp_xmp *xmp, const pairing *pair, const char *text, int *items) {
    char iso[DATE_TEXT];
    if (gp_is_padding((const uint8_t *)text, strlen(text)) || *items == MOST_ITEMS)
        return;
    if ((*items)++ == 0)
        gp_xmp_remove(xmp, pair->property); /* It may be there, but empty. */
    gp_xmp_add(xmp, pair->property, pair->array, pair->time ? iso_date(text, iso) : text);
}

static gp_span find_set(gp_span iptc, int number) {
    for (gp_record set; gp_iptc_next(&iptc, &set);) {
        if (set.id == GP_IPTC_ID(2, number))
            return set.data;
    }
    return (gp_span){(const uint8_t *)"", 0};
}

static void add_date(gp_xmp *xmp, const pairing *pair, gp_span iptc) {
    const gp_span date = find_set(iptc, pair->number);
    const gp_span time = find_set(iptc, pair->time);
    char text[DATE_TEXT];
    snprintf(text, sizeof text, "%.*s %.*s", (int)gp_min((int64_t)date.size, 8), date.at,
             (int)gp_min((int64_t)time.size, 11), time.at);
    if (date.size)
        add(xmp, pair, text, &(int){0});
}

static void add_sets(gp_xmp *xmp, const pairing *pair, gp_span iptc) {
    gp_blob_buffers buffers = {0};
    int items = 0;
    for (gp_record set; gp_iptc_next(&iptc, &set);) {
        if (set.id != GP_IPTC_ID(2, pair->number))
            continue;
        gp_tensor decoded = {0};
        if (gp_text_blob_add(&(gp_source){.blobs = &buffers}, gp_take_string(&set.data), true,
                             &decoded, &(gp_error){0}) == GP_OK)
            add(xmp, pair, decoded.metadata[GP_BLOB_TEXT].data, &items);
        else
            xmp->out_of_memory = true;
    }
    gp_blob_buffers_free(&buffers);
}

void gp_translate_iptc(gp_span iptc, gp_xmp *xmp) {
    for (const pairing *pair = pairings; pair < pairings + GP_COUNT(pairings); pair++) {
        if (pair->number && !gp_xmp_says(xmp, pair->property))
            (pair->time ? add_date : add_sets)(xmp, pair, iptc);
    }
}

void gp_translate_texts(gp_span texts, bool comments, gp_xmp *xmp) {
    for (const pairing *pair = pairings; pair < pairings + GP_COUNT(pairings); pair++) {
        if (gp_xmp_says(xmp, pair->property) || (!comments && has_keyword(pair, GP_COMMENT)))
            continue;
        int items = 0;
        gp_span rest = texts;
        for (gp_keyed_text found; gp_texts_next(&rest, &found);) {
            if (has_keyword(pair, found.keyword))
                add(xmp, pair, found.text, &items);
        }
    }
}
