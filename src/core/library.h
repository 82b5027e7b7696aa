/* Libraries that are loaded on first use, because linking them would slow every start. */
#ifndef GP_CORE_LIBRARY_H
#define GP_CORE_LIBRARY_H

#include "kernels/base/error.h"

#include <stdatomic.h>

typedef struct gp_library {
    const char *purpose;  /* such as "AVIF files" */
    const char *sonames;  /* to try in turn, between spaces */
    const char *package;  /* that holds it on Debian and Ubuntu */
    const char *variable; /* of the environment, which may give its path */
    const char *symbols;  /* between spaces; "a|b" is the first of those that it has */
    void *addresses;      /* a struct with a pointer for each symbol, in their order */
    atomic_bool loaded;
} gp_library;

/* Any thread may call it, any number of times. */
int gp_library_load(gp_library *library, gp_error *err);

/* A list of calls gives the struct's members through the first, and the symbols through the second.
 * A header may define a call's name as a macro. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): the name is a declarator
#define GP_CALL_POINTER(name) __typeof__(name) *name;
#define GP_CALL_SYMBOL(name) GP_QUOTED(name) " "
#define GP_QUOTED(name) #name

#endif
