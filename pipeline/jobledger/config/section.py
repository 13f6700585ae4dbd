"""What every section of the settings is made of."""

import difflib
from datetime import date
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Rate = Annotated[float, Field(ge=0, le=1e9, strict=True)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _name_the_mistyped_key(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        if len(lowered := {key.lower(): value for key, value in values.items()}) < len(values):
            raise ValueError("a key is there twice, in different letter case")
        for key in values:
            if key.lower() not in cls.model_fields:
                close = difflib.get_close_matches(key.lower(), cls.model_fields, n=1)
                hint = f"did you mean {close[0]!r}?" if close else f"known: {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key {key!r}; {hint}")
        return lowered


class ForDays(Section):
    from_day: date | None = None
    to_day: date | None = None

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.from_day and self.to_day and self.to_day < self.from_day:
            raise ValueError(f"to_day {self.to_day} is before from_day {self.from_day}")
        return self
