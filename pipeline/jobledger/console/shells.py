"""click's completion, mended where its scripts would not keep a name as text. Zsh quotes by itself."""

import os
import re

from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
    ShellComplete,
    ZshComplete,
    add_completion_class,
)

COMPLETE_VARIABLE = "_JOBLEDGER_COMPLETE"


@add_completion_class
class Bash(BashComplete):
    """Bash puts a completion on the line as it is, so a group named `$(x)` would be run."""

    # click's own script drops backslashes, and expands `*`.
    source_template = """\
%(complete_func)s() {
    local IFS=$'\\n' item
    COMPREPLY=()
    while read -r item; do
        case $item in
            dir,*) compopt -o dirnames ;;
            file,*) compopt -o default ;;
            plain,*) COMPREPLY+=("${item#plain,}") ;;
        esac
    done <<< "$(env COMP_WORDS="${COMP_WORDS[*]}" COMP_CWORD="$COMP_CWORD" \
%(complete_var)s=bash_complete "${1/#\\~/$HOME}")"
}
complete -o nosort -F %(complete_func)s %(prog_name)s
"""

    def get_completion_args(self) -> tuple[list[str], str]:
        """Bash makes three words of --group=bio."""
        words, incomplete = super().get_completion_args()
        return [word for word in words if word != "="], incomplete

    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        items = super().get_completions(args, incomplete)
        typed = os.environ["COMP_WORDS"].split("\n")[int(os.environ["COMP_CWORD"]) :]
        if typed and typed[0].startswith(("'", '"')):
            # Bash opens and closes these quotes by guesswork, so nothing can be escaped safely within them.
            return [item for item in items if item.type != "plain" or not set(item.value) & set("'\"\\$`!")]
        return [CompletionItem(re.sub(r"[^\w+,./-]", r"\\\g<0>", item.value), item.type) for item in items]


@add_completion_class
class Fish(FishComplete):
    # A name may hold commas too.
    source_template = FishComplete.source_template.replace('string split ","', 'string split --max 1 ","')


SHELLS: dict[str, type[ShellComplete]] = {"bash": Bash, "zsh": ZshComplete, "fish": Fish}
