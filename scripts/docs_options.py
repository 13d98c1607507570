"""A griffe extension, by which the reference shows the constructors that `with_options` makes."""

from typing import Any

import griffe


class OptionsAsDataclasses(griffe.Extension):
    def on_class_instance(self, *, cls: griffe.Class, **_: Any) -> None:
        for decorator in cls.decorators:
            if decorator.callable_path.endswith(".with_options"):
                decorator.value = griffe.ExprName("dataclasses.dataclass")

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        """No private attribute is an option. The lone underscore marks where keywords begin."""
        for name in [name for name in cls.members if name.startswith("_") and name != "_"]:
            if cls.members[name].is_attribute:
                cls.del_member(name)
