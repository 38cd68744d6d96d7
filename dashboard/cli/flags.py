"""How commands share flags: types that core's parsers read, and flags that fill in its models."""

from collections.abc import Callable, Iterable
from functools import reduce, wraps
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from core.base.durations import parse_duration
from core.base.model import Frozen
from core.errors import InputError

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
Given = dict[str, Any]
"""The arguments on their way to a command. Whoever uses one takes it out."""
_Model = TypeVar("_Model", bound=Frozen)


class Typed(click.ParamType[Any]):
    """A value that one of core's parsers reads."""

    def __init__(self, name: str, parser: Callable[[str], Any]) -> None:
        self.name, self.parser = name, parser

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.parser(value) if isinstance(value, str) else value
        except InputError as error:
            self.fail(str(error), param, ctx)


FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUT_FILE = click.Path(dir_okay=False, path_type=Path)
DURATION = Typed("duration", parse_duration)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def together(*decorators: Decorator) -> Decorator:
    """One decorator that does what these do, when they are written in this order."""
    return lambda command: reduce(lambda inner, outer: outer(inner), decorators[::-1], command)


def gathered(name: str, gather: Callable[[Given], Any], *flags: Decorator) -> Decorator:
    """Make a decorator that adds flags, and hands them to the command as one argument."""

    def gathering(command: Command) -> Command:
        @wraps(command)
        def with_argument(**given: Any) -> Any:
            given[name] = gather(given)
            return command(**given)

        return with_argument

    return together(*flags, gathering)


def all_flags() -> dict[str, Any]:
    """Every flag and argument of the running command, whoever has used it."""
    return click.get_current_context().params


def typed_flags(names: Iterable[str]) -> dict[str, Any]:
    """Those of these flags that the user gave."""
    source_of = click.get_current_context().get_parameter_source
    return {n: all_flags()[n] for n in names if source_of(n) is ParameterSource.COMMANDLINE}


def with_flags(model: _Model, given: Given) -> _Model:
    """Use the flags that are named like a model's fields. One that is left out changes nothing."""
    fields = type(model).model_fields
    for name in fields:
        given.pop(name, None)
    return model.replace(**typed_flags(fields))


def field_option(model: type[Frozen], field: str, **settings: Any) -> Decorator:
    """The flag for a model's field, with the field's description and default as its help."""
    flag, about = "--" + field.removesuffix("_s").replace("_", "-"), model.model_fields[field]
    unit = "s" if field.endswith("_s") else ""
    default = f" [default: {about.default}{unit}]" if type(about.default) is int else ""
    return click.option(flag, field, help=f"{about.description}{default}", **settings)


def pairs_option(flag: str, name: str, text: str) -> Decorator:
    """A repeatable flag of NAME=VALUE. The command gets a dict."""

    def pairs(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
        for pair in given:
            if "=" not in pair:
                raise click.BadParameter(f'"{pair}" is not NAME=VALUE', ctx, param)
        return {key.strip(): value for key, _, value in (pair.partition("=") for pair in given)}

    return click.option(flag, name, metavar="NAME=VALUE", multiple=True, callback=pairs, help=text)
