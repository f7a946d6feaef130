import click


@click.command()
def finish() -> None:
    raise NotImplementedError
