"""Griffe extensions for the reference."""

import re
from typing import Any

import griffe


class OptionsAsDataclasses(griffe.Extension):
    """Shows the constructors that `with_options` makes."""

    def on_class_instance(self, *, cls: griffe.Class, **_: Any) -> None:
        for decorator in cls.decorators:
            if decorator.callable_path.endswith(".with_options"):
                decorator.value = griffe.ExprName("dataclasses.dataclass")

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        """No private attribute is an option. The lone underscore marks where keywords begin."""
        for name in [name for name in cls.members if name.startswith("_") and name != "_"]:
            if cls.members[name].is_attribute:
                cls.del_member(name)


class ParametersOneByOne(griffe.Extension):
    """Of parameters that share a description, griffe would give each the default of the first."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = re.sub(
                r"^(\w+(?:, \w+)+)((?: : .*)?(?:\n    .*)+)",
                lambda found: "\n".join(name + found[2] for name in found[1].split(", ")),
                obj.docstring.value,
                flags=re.MULTILINE,
            )


class SharedMethodsOnce(griffe.Extension):
    """Gives the methods that classifiers inherit in full under `BayesClassifier`, and briefly elsewhere."""

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        home = pkg["BayesClassifier"].final_target
        for name in ("fit", "partial_fit", "remove_class", "calibrate", "decide"):
            shared = home.inherited_members[name].final_target
            text = shared.docstring.value
            own = griffe.Function(name, parameters=shared.parameters, returns=shared.returns)
            own.docstring = griffe.Docstring(
                text, parent=own, parser="numpy", parser_options={"warnings": False}
            )
            home.set_member(name, own)
            summary = text.partition("\n\n")[0]
            shared.docstring.value = f"{summary} [In full][patrec.BayesClassifier.{name}]."
