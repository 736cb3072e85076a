"""A block that names a user's function or class."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from sdl.config.model import ConfigObject, Text
from sdl.config.user_code import PythonObject
from sdl.errors import SdlError


class CustomCode(ConfigObject, frozen=True, kw_only=True):
    """Python code, with its options."""

    class_name: PythonObject
    """As `package.module.name`: a function, or a class that is built without arguments."""
    options: Mapping[str, Text] = {}
    """Strings for the code's `options`."""

    def owner(self) -> Any:
        """A class gets a new instance each time, so that init leaves no state for exec."""
        loaded = self.class_name.load()
        with self.class_name.running("its constructor is called without arguments"):
            return loaded() if inspect.isclass(loaded) else loaded

    def function(self, method: str, *parameters: str) -> Callable[..., Any]:
        """The function, or that method of the class, with the options filled in."""
        owner, name = self.owner(), self.class_name.name
        function = getattr(owner, method, owner)
        try:
            signature = inspect.signature(function)
            # SDLB's creators take a Spark session first.
            session = [None] if next(iter(signature.parameters), None) == "session" else []
            signature.bind(*session, "options", *parameters)
        except (TypeError, ValueError) as error:
            wanted = ", ".join(("options", *parameters))
            hint = f"write a function ({wanted}), or a class with such a method {method}"
            raise SdlError(f"{name} cannot be called with ({wanted})", name.span, hint) from error
        if inspect.iscoroutinefunction(function):
            raise SdlError(f"{name} is async", name.span, "wrap it in a function that calls asyncio.run")
        options = {str(key): str(value) for key, value in self.options.items()}
        return lambda *arguments: function(*session, options, *arguments)
