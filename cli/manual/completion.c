#include "cli/manual/completion.h"

#include <stdlib.h>
#include <string.h>

void gp_print_option_words(const gp_option *option, const char *special) {
    gp_print_escaped(option->hints ? option->hints : "", special);
    for (int i = 0; option->choices && option->choices[i]; i++)
        printf("%s%s", i ? " " : "", option->choices[i]);
}

bool gp_option_takes_file(const gp_option *option) {
    return option->value && (strstr(option->value, "FILE") || strstr(option->value, "PATH"));
}

void gp_each_option(const gp_topic *topic, void (*print)(const gp_topic *, const gp_option *)) {
    for (const gp_option *option = topic->options; option->name; option++)
        print(topic, option);
    if (topic->is_op) {
        for (const gp_option *option = gp_run_options; option->name; option++)
            print(topic, option);
        const char *names[64] = {0};
        for (int i = 0; gp_ops[i] && i + 1 < GP_COUNT(names); i++)
            names[i] = gp_ops[i]->name;
        print(topic,
              &(gp_option){"then", "OP", "Pass the result to another operation", .choices = names});
    }
    print(topic, &(gp_option){"help", .help = "Show the options and some examples"});
}

void gp_print_escaped(const char *text, const char *special) {
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}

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
