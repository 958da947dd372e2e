"""Words pydantic's complaints for people."""

import difflib
from typing import TypeVar, get_args

from pydantic import BaseModel, ValidationError

ModelT = TypeVar("ModelT", bound=BaseModel)


def explain(error: ValidationError, kind: type[BaseModel]) -> str:
    """`field: problem`, for each problem."""
    problems = []
    for problem in error.errors()[:5]:
        location = [str(part) for part in problem["loc"]]
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            nearest = difflib.get_close_matches(location[-1], _field_names(kind), n=1)
            message = "unknown field" + (f"; did you mean {nearest[0]!r}?" if nearest else "")
        elif problem["type"] == "missing":
            message = "this field is required"
        problems.append(f"{'.'.join(location)}: {message}" if location else message)
    return "; ".join(problems)


def _field_names(annotation: object) -> set[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        own = {field.alias or name for name, field in fields.items()}
        return own.union(*(_field_names(field.annotation) for field in fields.values()))
    return set[str]().union(*(_field_names(part) for part in get_args(annotation)))
