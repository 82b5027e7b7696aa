/* It needs nothing from the bash-completion package. */
#include "cli/manual/completion.h"
#include "cli/manual/manual.h"

#include <stdio.h>

static void print_name(const gp_command *command, const gp_option *option) {
    printf(" --%s", option->name);
}

static void print_value(const gp_command *command, const gp_option *option) {
    if (!option->value)
        return;
    printf("        --%s", option->name);
    if (option->letter)
        printf(" | -%c", option->letter);
    printf(") files='%s' words='", gp_option_takes_file(option) ? "yes" : "");
    gp_print_option_words(option, "");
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
        gp_each_option(&command, print_name);
        puts("'\n        case $previous in");
        gp_each_option(&command, print_value);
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
