#include "src/ops/common/border.h"

#include <string.h>

const char *const gp_border_names[] = {"clamp", "constant", "reflect", "mirror", "wrap", NULL};

int gp_parse_border(const gp_option *option, const char *text, void *field, gp_error *err) {
    static const char constant[] = "constant:";
    gp_border_choice *border = field;
    *border = (gp_border_choice){.mode = GP_BORDER_CONSTANT, .given = true};
    if (strncmp(text, constant, strlen(constant)) != 0)
        return gp_parse_choice(option, text, &border->mode, err);
    text += strlen(constant);
    border->has_value = true;
    if (!gp_scan_real(&text, &border->value) || *text)
        return GP_FAIL(err, GP_EUSAGE,
                       "expected a finite number after the colon, as in constant:255");
    return GP_OK;
}
