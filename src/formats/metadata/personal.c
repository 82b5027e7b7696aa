#include "src/formats/metadata/personal.h"

#include "kernels/base/size.h"
#include "src/formats/metadata/dicom.h"

#include <ctype.h>
#include <string.h>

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
    return gp_has_dicom_tag(name) ? gp_has_personal_tag(name) : has_personal_word(name);
}
