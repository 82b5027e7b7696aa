#include "cli/manual/completion.h"

#include "cli/commands/table.h"
#include "cli/run_options.h"

#include <stdio.h>
#include <string.h>

/* Prints `text` with a backslash before each of the `special` characters. */
static void print_escaped(const char *text, const char *special) {
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}

/* Prints its choices or hints, if any, between spaces. `special` is for print_escaped. */
static void print_words(const gp_option *option, const char *special) {
    print_escaped(option->hints ? option->hints : "", special);
    for (int i = 0; option->choices && option->choices[i]; i++)
        printf("%s%s", i ? " " : "", option->choices[i]);
}

static bool takes_file(const gp_option *option) {
    return option->value && (strstr(option->value, "FILE") || strstr(option->value, "PATH"));
}

/* Calls `print` for each option that the subcommand takes, --then and --help included. */
static void each_option(const gp_command *command,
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
        print(command, &(gp_option){"also", "OP", "Make another output of the same input",
                                    .choices = names});
    }
    print(command, &(gp_option){"help", .help = "Show the options and some examples"});
}

static void print_bash_name(const gp_command *command, const gp_option *option) {
    printf(" --%s", option->name);
}

static void print_bash_value(const gp_command *command, const gp_option *option) {
    if (!option->value)
        return;
    printf("        --%s", option->name);
    if (option->letter)
        printf(" | -%c", option->letter);
    printf(") files='%s' words='", takes_file(option) ? "yes" : "");
    print_words(option, "");
    puts("' ;;");
}

void gp_print_bash(void) {
    fputs("# shellcheck shell=bash\n"
          "_gpuproc() {\n"
          "    local current=$2 previous=$3 topic=${COMP_WORDS[1]} options words files=yes i\n"
          "    # Bash splits --name=value into three words.\n"
          "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
          "        [[ ${COMP_WORDS[i - 1]} == --then ||\n"
          "            ${COMP_WORDS[i - 2]}${COMP_WORDS[i - 1]} == --then= ]] || continue\n"
          "        [[ ${COMP_WORDS[i]} == = ]] || topic=${COMP_WORDS[i]}\n"
          "    done\n"
          "    case $COMP_CWORD:$topic in\n"
          "    1:*) files='' options='--help --version' words='",
          stdout);
    gp_command command;
    for (int i = 0; gp_command_at(i, &command); i++)
        printf("%s%s", i ? " " : "", command.name);
    puts("' ;;");
    for (int i = 0; gp_command_at(i, &command); i++) {
        printf("    *:%s)\n        %soptions='", command.name, command.operands ? "" : "files='' ");
        each_option(&command, print_bash_name);
        puts("'\n        case $previous in");
        each_option(&command, print_bash_value);
        puts("        esac\n        ;;");
    }
    puts("    esac\n"
         "    [[ $current != -* ]] || files='' words=$options\n"
         "    mapfile -t COMPREPLY < <(\n"
         "        compgen -W \"$words\" -- \"$current\"\n"
         "        [[ -z $files ]] || compgen -f -- \"$current\"\n"
         "    )\n"
         "    if [[ ${COMPREPLY[*]} == *: ]]; then # a number follows\n"
         "        compopt -o nospace\n"
         "    elif [[ $files ]]; then\n"
         "        compopt -o filenames\n"
         "    fi\n"
         "}\n"
         "complete -F _gpuproc gpuproc");
}

static void print_fish_description(const char *text) {
    fputs(" -d '", stdout);
    print_escaped(text, "'\\");
    puts("'");
}

static void print_fish_option(const gp_command *command, const gp_option *option) {
    printf("complete -c gpuproc -n '__gpuproc_in %s' -l %s", command->name, option->name);
    if (option->letter)
        printf(" -s %c", option->letter);
    if (option->value) {
        printf(" %s -a '", takes_file(option) ? "-r -F" : "-x");
        print_words(option, "");
        putchar('\'');
    }
    print_fish_description(option->help);
}

void gp_print_fish(void) {
    puts("# Whether the cursor is among the options of this subcommand.\n"
         "function __gpuproc_in --argument-names wanted\n"
         "    set -l words (commandline -opc | string replace -r -- '^--then=' '--then\\n')\n"
         "    set -l topic $words[2]\n"
         "    while set -l at (contains -i -- --then $words[1..-2])\n"
         "        set -e words[1..$at]\n"
         "        set topic $words[1]\n"
         "    end\n"
         "    test \"$topic\" = \"$wanted\"\n"
         "end\n\n"
         "complete -c gpuproc -n '__gpuproc_in' -l help\n"
         "complete -c gpuproc -n '__gpuproc_in' -l version");
    gp_command command;
    for (int i = 0; gp_command_at(i, &command); i++) {
        printf("\ncomplete -c gpuproc -n '__gpuproc_in' -f -a %s", command.name);
        print_fish_description(command.summary);
        if (!command.operands)
            printf("complete -c gpuproc -n '__gpuproc_in %s' -f\n", command.name);
        each_option(&command, print_fish_option);
    }
}

/* A specification for _arguments, in double quotes. Any option may be given again. */
static void print_zsh_spelling(const gp_option *option, const char *spelling) {
    printf("        \"*%s[", spelling);
    print_escaped(option->help, "\"$`[]");
    putchar(']');
    if (option->value) {
        printf(":%s:{_gpuproc_value '%s' ", option->value, takes_file(option) ? "f" : "");
        print_words(option, ":");
        putchar('}');
    }
    puts("\"");
}

static void print_zsh_option(const gp_command *command, const gp_option *option) {
    char spelling[64];
    snprintf(spelling, sizeof spelling, "--%s%s", option->name, option->value ? "=" : "");
    print_zsh_spelling(option, spelling);
    snprintf(spelling, sizeof spelling, "-%c%s", option->letter, option->value ? "+" : "");
    if (option->letter)
        print_zsh_spelling(option, spelling);
}

void gp_print_zsh(void) {
    puts("#compdef gpuproc\n\n"
         "# _gpuproc_value TAKES_FILE WORD...; a number follows a word that ends with a colon\n"
         "_gpuproc_value() {\n"
         "    local -i before=$compstate[nmatches]\n"
         "    compadd -- ${${@[2,-1]}:#*:}\n"
         "    compadd -S '' -- ${(M)${@[2,-1]}:#*:}\n"
         "    [[ -z $1 ]] || _files\n"
         "    ((compstate[nmatches] > before))\n"
         "}\n\n"
         "local -a specs\n"
         "local topic=$words[2] i\n"
         "if ((CURRENT == 2)); then\n"
         "    specs=(");
    gp_command command;
    for (int i = 0; gp_command_at(i, &command); i++) {
        printf("        \"%s:", command.name);
        print_escaped(command.summary, "\"$`");
        puts("\"");
    }
    puts("    )\n"
         "    [[ $PREFIX != -* ]] || specs=(--help --version)\n"
         "    _describe subcommand specs\n"
         "    return\n"
         "fi\n"
         "for ((i = 3; i < CURRENT; i++)); do\n"
         "    [[ $words[i-1] == --then || $words[i] == --then=* ]] && topic=${words[i]#--then=}\n"
         "done\n"
         "case $topic in");
    for (int i = 0; gp_command_at(i, &command); i++) {
        printf("%s)\n    specs=(\n", command.name);
        each_option(&command, print_zsh_option);
        printf("%s    )\n    ;;\n", command.operands ? "        '*:file:_files'\n" : "");
    }
    puts("esac\n"
         "shift words\n"
         "((CURRENT--))\n"
         "_arguments -S $specs");
}
