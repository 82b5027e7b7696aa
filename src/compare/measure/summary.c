#include "src/compare/measure/summary.h"

#include <inttypes.h>
#include <stdarg.h>

__attribute__((format(printf, 2, 0))) static void append(gp_compare_result *result,
                                                         const char *format, va_list values) {
    char *text = result->summary.message;
    const size_t used = strlen(text);
    vsnprintf(text + used, sizeof result->summary.message - used, format, values);
}

void gp_summary_append(gp_compare_result *result, const char *format, ...) {
    va_list values;
    va_start(values, format);
    append(result, format, values);
    va_end(values);
}

void gp_summary_add(gp_compare_result *result, const char *format, ...) {
    if (*result->summary.message)
        gp_summary_append(result, "; ");
    va_list values;
    va_start(values, format);
    append(result, format, values);
    va_end(values);
}

gp_frame_name gp_name_frame(const gp_side *side) {
    gp_frame_name name;
    if (gp_side_array(side))
        snprintf(name.text, sizeof name.text, "'%s'", gp_side_array(side));
    else
        snprintf(name.text, sizeof name.text, "frame %" PRId64, side->frame);
    return name;
}
