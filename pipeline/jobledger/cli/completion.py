import click

from jobledger.console.shells import COMPLETE_VARIABLE, SHELLS


@click.command("completion")
@click.argument("shell", type=click.Choice(list(SHELLS)))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, flags, paths and the warehouse's names with Tab.

    \b
    In ~/.bashrc:                   eval "$(jobledger completion bash)"
    In ~/.zshrc, after compinit:    eval "$(jobledger completion zsh)"
    In ~/.config/fish/config.fish:  jobledger completion fish | source
    """
    click.echo(SHELLS[shell](context.find_root().command, {}, "jobledger", COMPLETE_VARIABLE).source())
