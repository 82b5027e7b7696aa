/* Prints the man page and the shells' completions from the option tables, at build time. */
#include "cli/manual/manual.h"
#include "kernels/base/size.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*print)(void);
    } kinds[] = {{"man", gp_print_man},
                 {"bash", gp_print_bash},
                 {"zsh", gp_print_zsh},
                 {"fish", gp_print_fish}};
    for (int i = 0; argc == 2 && i < GP_COUNT(kinds); i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            kinds[i].print();
            return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
        }
    }
    fputs("Usage: manual man|bash|zsh|fish\n", stderr);
    return EXIT_FAILURE;
}
