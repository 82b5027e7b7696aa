#include "src/formats/metadata/personal.h"

#include "kernels/base/size.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"

/* The tags that say how a scan was made and what its samples mean. Only three of them are among
 * those that DICOM's own profile removes (PS3.15, table E.1-1): the series' description, the
 * protocol's name and the contrast agent, without which nobody can tell what a scan shows. */
static const struct {
    unsigned long group, first, last;
} harmless_tags[] = {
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

/* These are looked for in a name's letters alone, so "Patient's Name" and "patient_name" match. */
static const char *const personal_words[] = {"subjectname",
                                             "personname",
                                             "ownername",
                                             "operatorsname",
                                             "username",
                                             "computername",
                                             "physician",
                                             "birthdate",
                                             "dateofbirth",
                                             "ethnicgroup",
                                             "pregnancy",
                                             "medicalrecord",
                                             "email",
                                             "telephone",
                                             "institutionname",
                                             "institutionaddress",
                                             "institutionaldepartment",
                                             "stationname",
                                             "gpslat",
                                             "gpslon",
                                             "gpsalt",
                                             "serialn",
                                             "accessionnumber",
                                             "studyid",
                                             "instanceuid",
                                             "referenceuid",
                                             "creatoruid",
                                             "admissionid",
                                             "diagnoses",
                                             "medicalalerts",
                                             "birthname",
                                             "responsibleperson",
                                             "ofresidence",
                                             "imagecomments"};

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

static bool is_harmless(const char *tag) {
    const unsigned long group = strtoul(tag, NULL, 16);
    const unsigned long element = strtoul(tag + 5, NULL, 16);
    for (int i = 0; i < GP_COUNT(harmless_tags); i++) {
        if (group == harmless_tags[i].group && element >= harmless_tags[i].first &&
            element <= harmless_tags[i].last)
            return true;
    }
    return false;
}

static bool has_personal_word(const char *name) {
    char letters[GP_MAX_FIELD_NAME];
    size_t count = 0;
    for (; *name && count + 1 < sizeof letters; name++) {
        if (isalpha((unsigned char)*name))
            letters[count++] = (char)tolower((unsigned char)*name);
    }
    letters[count] = '\0';
    for (int i = 0; i < GP_COUNT(personal_words); i++) {
        if (strstr(letters, personal_words[i]))
            return true;
    }
    /* DICOM also names its coordinates after the patient. */
    return strstr(letters, "patient") && !strstr(letters, "position") &&
           !strstr(letters, "orientation");
}

bool gp_is_personal(const char *name) {
    const char *tag = find_tag(name);
    if (!tag)
        return has_personal_word(name);
    while (tag && is_harmless(tag))
        tag = find_tag(tag + strlen("0010,0010"));
    return tag;
}
