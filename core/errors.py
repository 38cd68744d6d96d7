"""Input that cannot be used, and questions that only the user can answer."""

from pydantic import ValidationError

from core.model import Frozen


class Problem(Frozen):
    """One fault in the input, with its place."""

    message: str
    source: str = ""
    line: int | None = None

    def __str__(self) -> str:
        place = ", ".join(filter(None, [self.source, f"line {self.line}" if self.line else ""]))
        return f"{place}: {self.message}" if place else self.message


class InputError(ValueError):
    """Every problem found in one input. Commands exit 2; pages show it and keep what they hold."""

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = tuple(Problem(message=p) if isinstance(p, str) else p for p in problems)
        super().__init__(*self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Choice(Frozen):
    """A likely answer, and what choosing it means."""

    value: str
    explanation: str = ""


class Question(Problem):
    """Something that a file leaves open. The message gives the cause, without naming the flag."""

    cause: str
    option: str
    """The field of the reader's options that takes the answer."""
    flag: str
    """How the command line takes the answer, such as `--timezone ZONE`."""
    choices: tuple[Choice, ...] = ()


def problems_in(error: InputError | ValidationError) -> tuple[Problem, ...]:
    """List a refusal's problems, whether a reader or a model refused."""
    if isinstance(error, InputError):
        return error.problems
    problems = []
    for detail in error.errors():
        message = detail["msg"].removeprefix("Value error, ")
        field = str(detail["loc"][-1]).removesuffix("_s") if detail["loc"] else ""
        own_words = detail["type"] == "value_error" or not field
        problems.append(Problem(message=message if own_words else f"{field}: {message}"))
    return tuple(problems)
