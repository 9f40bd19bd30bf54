"""Giving the extension's types the methods and attributes that are written in Python."""

from collections.abc import Callable
from typing import Any

from pygpu._base.arguments import Function
from pygpu._core import GPUArray


def attach(cls: type, **members: Any) -> None:
    """Adds members to a type, for all its instances and subclasses."""
    for name, member in members.items():
        setattr(cls, name, member)


def method(function: Function) -> Function:
    """Makes a function, whose first parameter is an array, a method of GPUArray."""
    attach(GPUArray, **{function.__name__: function})
    return function


def attribute(function: Function) -> Function:
    """Makes a function of an array a read-only attribute of GPUArray."""
    attach(GPUArray, **{function.__name__: property(function)})
    return function


class _Default:
    """A computed attribute that an instance's own of the same name hides, unlike a property."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function, self.__doc__ = function, function.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else self._function(instance)


def default_attribute(function: Function) -> Function:
    """As `attribute`, for a name that an array which takes attributes may use as its own."""
    attach(GPUArray, **{function.__name__: _Default(function)})
    return function
