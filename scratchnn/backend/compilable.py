"""How a class promises that its code may be compiled or replayed.

Compiled code runs none of the class's Python again, so it would skip a `print`, repeat a random
number or miss a changed variable. The library cannot see those things, so the class has to say.
"""

from typing import Any


class Compilable:
    """`compiled = True` promises that the methods compute only from their arguments and weights.

    It is a permission, which allows two things. A cell's time loop is compiled (scan.py). And if
    every layer of a model gives it, whole steps of the model are replayed (replay.py).

    A subclass that adds or replaces a method has new code, so it does not inherit the promise.
    """

    compiled = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for base in cls.__mro__:
            if "compiled" in vars(base):
                return
            if any(_is_new_code(name, value) for name, value in vars(base).items()):
                cls.compiled = False
                return

    def current_code(self) -> list[Any]:
        """The code that a recording depends on. A notebook's autoreload may replace it."""
        return []


def _is_new_code(name: str, value: Any) -> bool:
    """Whether a class attribute is a method, or a class (such as a cell) that makes no promise."""
    if isinstance(value, type) and issubclass(value, Compilable):
        return not value.compiled
    is_method = callable(value) or isinstance(value, property | classmethod)
    return is_method and not name.startswith("__")


def is_compiled(part: Any) -> bool:
    """Whether its class makes the promise, and no method has been replaced on the object itself."""
    if not (isinstance(part, Compilable) and part.compiled):
        return False
    replaced = [name for name, value in vars(part).items() if callable(value)]
    return not any(hasattr(type(part), name) for name in replaced)
