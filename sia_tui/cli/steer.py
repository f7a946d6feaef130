import click


@click.command()
def status() -> None:
    raise NotImplementedError


@click.command()
def stop() -> None:
    raise NotImplementedError


@click.command()
def note() -> None:
    raise NotImplementedError


@click.command()
def approve() -> None:
    raise NotImplementedError


@click.command()
def reject() -> None:
    raise NotImplementedError
