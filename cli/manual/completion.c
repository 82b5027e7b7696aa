#include "cli/manual/completion.h"

#include "cli/run_options.h"

#include <stdio.h>
#include <string.h>

void gp_print_option_words(const gp_option *option, const char *special) {
    gp_print_escaped(option->hints ? option->hints : "", special);
    for (int i = 0; option->choices && option->choices[i]; i++)
        printf("%s%s", i ? " " : "", option->choices[i]);
}

bool gp_option_takes_file(const gp_option *option) {
    return option->value && (strstr(option->value, "FILE") || strstr(option->value, "PATH"));
}

void gp_each_option(const gp_command *command,
                    void (*print)(const gp_command *, const gp_option *)) {
    for (const gp_option *option = command->options; option->name; option++)
        print(command, option);
    if (command->is_op) {
        for (const gp_option *option = gp_run_options; option->name; option++)
            print(command, option);
        const char *names[64] = {0};
        for (int i = 0; gp_ops[i] && i + 1 < GP_COUNT(names); i++)
            names[i] = gp_ops[i]->name;
        print(command,
              &(gp_option){"then", "OP", "Pass the result to another operation", .choices = names});
    }
    print(command, &(gp_option){"help", .help = "Show the options and some examples"});
}

void gp_print_escaped(const char *text, const char *special) {
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}
