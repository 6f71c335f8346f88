"""From users' arguments to those of the native module."""

import functools
import inspect
import numbers
import os
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, Literal, ParamSpec, TypeAlias, TypeVar, get_args

from . import _native

PathLike: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = PathLike | Sequence[PathLike]
Precision: TypeAlias = Literal["fp32", "bf16", "tf32", "fp16", "auto"]
Size: TypeAlias = int | tuple[int, int]
Choice = TypeVar("Choice", bound=Enum)
Options = TypeVar("Options")
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def filled(options: Options, **fields: object) -> Options:
    """Sets the fields of a native struct. One that is None keeps the library's default."""
    for name, value in fields.items():
        if value is not None:
            setattr(options, name, value)
    return options


def ignore(*_progress: object) -> None:
    """The callback of a caller who gives none."""


def path_text(path: PathLike | None) -> str:
    return "" if path is None else os.fspath(path)


def data_paths(data: Data) -> list[PathLike]:
    """One data set, or several."""
    return list(data) if isinstance(data, Sequence) and not isinstance(data, str) else [data]


def choose(choices: type[Choice], name: str) -> Choice:
    try:
        return choices[name]
    except KeyError:
        raise _native.Error(
            f"there is no {choices.__name__.lower()} {name!r}; there are: {', '.join(choices.__members__)}"
        ) from None


def open_device(name: str, threads: int, precision: Precision = "fp32") -> _native.Device:
    return _native.Device(name, threads, choose(_native.Precision, precision))


class ArgumentError(_native.Error, TypeError):
    """An argument of the wrong type."""


def sides(size: Size | None) -> tuple[int, int] | None:
    if size is None:
        return None
    pair: Any = (size, size) if isinstance(size, numbers.Integral) else size
    try:
        width, height = (side.__index__() for side in pair)
    except (AttributeError, TypeError, ValueError):
        raise ArgumentError(f"size is {size!r}; expected (width, height), or one whole number for a square") from None
    return width, height


def _misfit(value: object, annotation: object) -> str | None:
    """What was expected, if that is a plain type and the value is not of it."""
    allowed = get_args(annotation) or (annotation,)
    if value is None and type(None) in allowed:
        return None
    if str in allowed:
        return None if isinstance(value, str | os.PathLike) else "a string or a path"
    if bool in allowed:
        return None if isinstance(value, bool) else "True or False"
    if float in allowed:
        return None if isinstance(value, numbers.Real) else "a number"
    if int in allowed and not isinstance(value, tuple | list):
        return None if isinstance(value, numbers.Integral) and 0 <= int(value) < 2**31 else "a whole number in range"
    return None


def checked(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Names the argument at fault, where the native module would only list its signatures."""

    @functools.wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except TypeError as error:
            if "incompatible function arguments" not in str(error):
                raise
            signature = inspect.signature(function)
            for name, value in signature.bind(*args, **kwargs).arguments.items():
                if name != "picture" and (expected := _misfit(value, signature.parameters[name].annotation)):
                    raise ArgumentError(f"{name} is {value!r}; expected {expected}") from None
            raise

    return call
