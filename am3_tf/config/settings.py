"""The base of every command's settings: each default, help text and limit is stated once."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from am3_tf.errors import UserError


@dataclasses.dataclass(frozen=True)
class Rule:
    """What a setting means and may hold. Limits apply to each item of a list."""

    help: str
    least: float = -math.inf
    above: float = -math.inf
    most: float = math.inf
    below: float = math.inf
    choices: Sequence[str] = ()
    methods: Sequence[str] = ()  # the only methods that read it; empty for all
    repeated: bool = False  # each use of the flag adds an item
    needs: tuple[str, ...] = ()  # settings of which one must be on for this one to be read
    unless: tuple[str, ...] = ()  # settings that must be off
    positional: bool = False  # the arguments that are not flags
    affects_result: bool = True  # False where a resumed run may change it

    def fault(self, value: object) -> str | None:
        if self.choices and value not in (*self.choices, None):
            return f"one of {', '.join(self.choices)}"
        if isinstance(value, int | float):
            if value < self.least:
                return f"at least {self.least:g}"
            if value <= self.above:
                return f"above {self.above:g}"
            if value > self.most:
                return f"at most {self.most:g}"
            if value >= self.below:
                return f"below {self.below:.10g}"
        return None


def setting(help: str, default: Any = dataclasses.MISSING, **rule: Any) -> Any:
    return dataclasses.field(default=default, metadata={"rule": Rule(help, **rule)})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    @classmethod
    def rules(cls) -> dict[str, Rule]:
        return {field.name: field.metadata["rule"] for field in dataclasses.fields(cls)}

    def __post_init__(self) -> None:
        for name, rule in self.rules().items():
            value = getattr(self, name)
            for item in value if isinstance(value, tuple) else [value]:
                if wanted := rule.fault(item):
                    raise UserError(f"--{name} cannot be {item}; make it {wanted}.")
