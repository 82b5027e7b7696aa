#include "src/formats/omissions.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define SEPARATOR ", "
#define MORE "more"

static bool is_listed(const char *list, const char *name) {
    const size_t length = strlen(name);
    for (const char *at = list; (at = strstr(at, name)); at++) {
        if ((at == list || (at - list >= 2 && at[-2] == ',')) && (!at[length] || at[length] == ','))
            return true;
    }
    return false;
}

void gp_omit(gp_omissions *omissions, gp_omission_kind kind, const char *format, ...) {
    if (!omissions)
        return;
    char name[sizeof omissions->names[0] / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(name, sizeof name, format, args);
    va_end(args);
    char *list = omissions->names[kind];
    if (is_listed(list, name) || is_listed(list, MORE))
        return;
    const size_t used = strlen(list);
    const size_t room = sizeof omissions->names[0] - used;
    const bool fits = strlen(name) + sizeof(SEPARATOR SEPARATOR MORE) <= room;
    snprintf(list + used, room, "%s%s", used ? SEPARATOR : "", fits ? name : MORE);
}

void gp_omit_chunk(gp_omissions *omissions, const unsigned char *type) {
    char name[5] = "";
    for (int i = 0; i < 4; i++)
        name[i] = (char)(isprint(type[i]) ? type[i] : '?');
    gp_omit(omissions, GP_OMITS_METADATA, "its %s chunk", name);
}
