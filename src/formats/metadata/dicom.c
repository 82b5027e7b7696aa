#include "src/formats/metadata/dicom.h"

#include "kernels/base/size.h"
#include "kernels/steps/geometry.h"
#include "src/core/tensor.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"

typedef struct tag_range {
    unsigned long group, first, last;
} tag_range;

/* The tags that say how a scan was made and what its samples mean. Only three of them are among
 * those that DICOM's own profile removes (PS3.15, table E.1-1): the series' description, the
 * protocol's name and the contrast agent, without which nobody can tell what a scan shows. */
static const tag_range harmless_tags[] = {
    /* The kind of image, and the scanner's model. */
    {0x0008, 0x0005, 0x0008},
    {0x0008, 0x0016, 0x0016},
    {0x0008, 0x0060, 0x0070},
    {0x0008, 0x103e, 0x103e},
    {0x0008, 0x1090, 0x1090},
    /* The acquisition. */
    {0x0018, 0x0010, 0x0025},
    {0x0018, 0x0050, 0x0095},
    {0x0018, 0x1020, 0x1041},
    {0x0018, 0x1044, 0x1071},
    {0x0018, 0x1074, 0x1077},
    {0x0018, 0x1080, 0x11ba},
    {0x0018, 0x1210, 0x1320},
    {0x0018, 0x5100, 0x5101},
    {0x0018, 0x9004, 0x9073},
    {0x0018, 0x9075, 0x9098},
    {0x0018, 0x9301, 0x9360},
    /* The slices' numbers and places. */
    {0x0020, 0x0011, 0x0020},
    {0x0020, 0x0032, 0x0037},
    {0x0020, 0x0060, 0x0110},
    {0x0020, 0x1041, 0x1041},
    /* The samples, and their units and corrections in PET. */
    {0x0028, 0x0002, 0x1103},
    {0x0054, 0x1000, 0x1330},
    {0x7fe0, 0x0010, 0x0010},
};

enum { RESLICED = GP_CHANGED_SPACE | GP_CHANGED_SLICES << GP_Z };

/* The tags that an operation can make false. */
static const struct {
    tag_range tags;
    unsigned changes;
} perishable_tags[] = {
    {{0x0018, 0x0050, 0x0050}, RESLICED},                               /* slice thickness */
    {{0x0018, 0x0088, 0x0088}, RESLICED},                               /* spacing of slices */
    {{0x0020, 0x0032, 0x0032}, GP_CHANGED_GRID},                        /* position */
    {{0x0020, 0x0037, 0x0037}, GP_CHANGED_SPACE | 7 * GP_CHANGED_AXIS}, /* orientation */
    {{0x0020, 0x0052, 0x0052}, GP_CHANGED_SPACE},                       /* frame of reference */
    {{0x0020, 0x1041, 0x1041}, RESLICED},                               /* slice location */
    {{0x0028, 0x0010, 0x0011}, GP_CHANGED_GRID},                        /* rows and columns */
    {{0x0028, 0x0030, 0x0030}, GP_CHANGED_GRID},                        /* pixel spacing */
    {{0x0028, 0x0106, 0x0107}, GP_CHANGED_SCALE},                       /* extreme values */
    {{0x0028, 0x1050, 0x1054}, GP_CHANGED_SCALE},                       /* window and rescaling */
};

/* Returns where the next tag starts, or NULL. */
static const char *find_tag(const char *text) {
    while (*text) {
        size_t length = 0;
        while (isalnum((unsigned char)text[length]))
            length++;
        if (length == 4 && strspn(text, HEX_DIGITS) == 4 && (text[4] == ',' || text[4] == '|') &&
            strspn(text + 5, HEX_DIGITS) == 4 && !isalnum((unsigned char)text[9]))
            return text;
        text += length ? length : 1;
    }
    return NULL;
}

bool gp_has_dicom_tag(const char *name) {
    return find_tag(name);
}

static bool is_within(const char *tag, tag_range range) {
    const unsigned long element = strtoul(tag + 5, NULL, 16);
    return strtoul(tag, NULL, 16) == range.group && element >= range.first && element <= range.last;
}

static bool is_harmless(const char *tag) {
    for (int i = 0; i < GP_COUNT(harmless_tags); i++) {
        if (is_within(tag, harmless_tags[i]))
            return true;
    }
    return false;
}

bool gp_has_personal_tag(const char *name) {
    const char *tag = find_tag(name);
    while (tag && is_harmless(tag))
        tag = find_tag(tag + strlen("0010,0010"));
    return tag;
}

bool gp_has_stale_tag(const char *name, unsigned changes) {
    const char *tag = find_tag(name);
    for (int i = 0; tag && i < GP_COUNT(perishable_tags); i++) {
        if (perishable_tags[i].changes & changes && is_within(tag, perishable_tags[i].tags))
            return true;
    }
    return false;
}
