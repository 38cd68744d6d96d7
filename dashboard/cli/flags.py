"""How commands share flags: types read by core's parsers, and groups handed on as one value."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from core.errors import InputError

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
Gather = Callable[[dict[str, Any]], Any]
"""Takes its flags out of those given, and makes one value of them."""


class Typed(click.ParamType[Any]):
    """A value that one of core's parsers reads."""

    def __init__(self, name: str, parser: Callable[[str], Any]) -> None:
        self.name, self.parser = name, parser

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.parser(value) if isinstance(value, str) else value
        except InputError as error:
            self.fail(str(error), param, ctx)


def gathered(name: str, gather: Gather, *flags: Decorator) -> Decorator:
    """Make a decorator that adds flags, and hands them to the command as one argument."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_argument(*arguments: Any, **given: Any) -> Any:
            given[name] = gather(given)
            return command(*arguments, **given)

        decorated: Command = with_argument
        for flag in reversed(flags):
            decorated = flag(decorated)
        return decorated

    return decorate


def as_model(model: Any) -> Gather:
    """For flags named like a model's fields. One that is left out stays unset."""

    def gather(given: dict[str, Any]) -> Any:
        values = {name: given.pop(name, None) for name in model.model_fields}
        return model(**{name: value for name, value in values.items() if value is not None})

    return gather


def pairs_option(flag: str, name: str, text: str) -> Decorator:
    """A repeatable flag of NAME=VALUE. The command gets a dict."""

    def pairs(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
        for pair in given:
            if "=" not in pair:
                raise click.BadParameter(f'"{pair}" is not NAME=VALUE', ctx, param)
        return {key.strip(): value for key, _, value in (pair.partition("=") for pair in given)}

    return click.option(flag, name, metavar="NAME=VALUE", multiple=True, callback=pairs, help=text)
