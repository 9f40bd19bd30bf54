"""Giving the extension's types the methods and attributes that are written in Python."""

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
