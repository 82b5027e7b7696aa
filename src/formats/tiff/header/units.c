#include "src/formats/tiff/header/units.h"

#include <stdio.h>
#include <string.h>

typedef struct unit {
    const char *names; /* each between spaces */
    double size;
} unit;

static double find(const unit *units, const char *name) {
    char word[32];
    snprintf(word, sizeof word, " %.28s ", name);
    while (units->names && !strstr(units->names, word))
        units++;
    return units->size;
}

/* A micro sign may be Unicode's, the Greek letter, Latin-1's byte or ImageJ's escape. */
double gp_tiff_millimetres(const char *name) {
    static const unit lengths[] = {
        {" pm ", 1e-9},
        {" \u00C5 \u212B \xC5 \\u00C5 \\u212B A angstrom Angstrom ", 1e-7},
        {" nm nanometer nanometers nanometre nanometres ", 1e-6},
        {" um \u00B5m \u03BCm \xB5m \\u00B5m \\u03BCm micron microns Micron Microns micrometer "
         "micrometers micrometre micrometres ",
         1e-3},
        {" mm millimeter millimeters millimetre millimetres ", 1},
        {" cm centimeter centimeters centimetre centimetres ", 10},
        {" dm ", 100},
        {" m meter meters metre metres ", 1e3},
        {" km kilometer kilometers kilometre kilometres ", 1e6},
        {" in inch inches ", 25.4},
        {" ft ", 304.8},
        {0}};
    return find(lengths, name);
}

double gp_tiff_seconds(const char *name) {
    static const unit times[] = {{" ns ", 1e-9},
                                 {" us usec \u00B5s \u03BCs \xB5s \\u00B5s ", 1e-6},
                                 {" ms msec millisecond milliseconds ", 1e-3},
                                 {" s sec second seconds ", 1},
                                 {" min minute minutes ", 60},
                                 {" h hr hour hours ", 3600},
                                 {" d day days ", 86400},
                                 {0}};
    return find(times, name);
}
