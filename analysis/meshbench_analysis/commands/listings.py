"""`meshbench listings`: cuts the excerpts that Listings/listings.toml declares."""

import hashlib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from meshbench import __version__
from meshbench.model.errors import BadInputError
from meshbench.model.validation import explain
from meshbench_analysis.data.text import listed, one_line
from meshbench_analysis.output.folder import output_folder

_DECLARATION = "Listings/listings.toml"
_DIGEST_LENGTH = 16


class _Declared(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Project(_Declared):
    url: str
    revision: str
    licence: str


class _Part(_Declared):
    first: Annotated[str, Field(min_length=1)]
    last: str = ""
    block: bool = False
    plus: Annotated[int, Field(ge=0)] = 0


class _Listing(_Declared):
    project: str = ""
    file: str
    digest: str = ""
    parts: Annotated[list[_Part], Field(min_length=1)]


class _Listings(_Declared):
    projects: dict[str, _Project]
    listings: dict[Annotated[str, Field(pattern=r"^\w[\w.-]*$")], _Listing]


@dataclass(frozen=True)
class Source:
    tree: Path
    revision: str = ""  # as the caller states it


def write_listings(
    declarations: Path, sources: Mapping[str, Source], out: Path, *, overwrite: bool = False
) -> dict[str, str]:
    """Writes every excerpt or none. Returns each file's line of provenance."""
    declared = _read_declaration(declarations / _DECLARATION)
    _require_sources(declared, sources)
    texts, provenances, problems = {}, {}, []
    for name, listing in declared.listings.items():
        source = sources.get(listing.project, Source(declarations))
        project = declared.projects.get(listing.project)
        try:
            lines = _lines(source.tree / listing.file)
            spans = [_span(part, lines) for part in listing.parts]
        except LookupError as error:
            problems.append(f"  {name}: {source.tree / listing.file} {error}")
            continue
        comment = "#" if name.endswith(".nix") else "//"
        body = f"{comment} ...\n".join("\n".join(lines[span]) + "\n" for span in spans)
        provenances[name] = _provenance(listing, project, source, spans, body)
        texts[name] = f"{comment} {provenances[name]}\n{body}"
    if problems:
        revisions = ", ".join(f"{name} {each.revision}" for name, each in declared.projects.items())
        remedy = (
            f"Give the declared revisions ({revisions}), or move the anchors in {_DECLARATION}."
        )
        raise BadInputError("\n".join(["Cannot cut every excerpt:", *problems, remedy]))
    with output_folder(out, "listings", overwrite) as folder:
        for name, text in texts.items():
            folder.write(f"Listings/{name}", text)
    return provenances


def _read_declaration(file: Path) -> _Listings:
    try:
        declared = _Listings.model_validate(tomllib.loads(file.read_text("utf-8-sig")))
    except OSError as error:
        raise BadInputError(f"Cannot read {file}: {error.strerror}. Restore it.") from error
    except ValidationError as error:
        raise BadInputError(f"{file}: {explain(error, _Listings)}.") from error
    except ValueError as error:
        raise BadInputError(f"{file} is not TOML in UTF-8: {error}.") from error
    for name, listing in declared.listings.items():
        if listing.project and listing.project not in declared.projects:
            raise BadInputError(f"{file}: {name} needs a [projects.{listing.project}] table.")
    return declared


def _require_sources(declared: _Listings, sources: Mapping[str, Source]) -> None:
    if unknown := sorted(set(sources) - set(declared.projects)):
        raise BadInputError(
            f"No excerpt comes from {listed(unknown)}. "
            f"The projects are {listed(list(declared.projects))}."
        )
    missing = [
        f"  --source {name}=DIR, a checkout of {project.url} at {project.revision}"
        for name, project in declared.projects.items()
        if name not in sources
    ]
    if missing:
        opening = "Source trees are missing. Use `nix run .#listings`, or add:"
        raise BadInputError("\n".join([opening, *missing]))


def _lines(file: Path) -> list[str]:
    try:
        return file.read_text("utf-8-sig").removesuffix("\n").split("\n")
    except OSError as error:
        raise LookupError(f"cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise LookupError("is not UTF-8") from error


def _span(part: _Part, lines: list[str]) -> slice:
    starts = [index for index, line in enumerate(lines) if part.first in line]
    if len(starts) != 1:
        raise LookupError(f"has {len(starts)} lines with `{part.first}`, and must have one")
    start = starts[0]
    closing = lines[start].removesuffix(lines[start].lstrip()) + "}"
    ends = (
        index
        for index, line in enumerate(lines[start:], start)
        if (line.startswith(closing) if part.block else part.last in line)
    )
    end = next(ends, len(lines)) + part.plus
    if end >= len(lines):
        wanted = "closing brace" if part.block else f"`{part.last}`"
        more = f" and {part.plus} more lines" if part.plus else ""
        raise LookupError(f"has no {wanted}{more} after `{part.first}` (line {start + 1})")
    return slice(start, end + 1)


def _provenance(
    listing: _Listing, project: _Project | None, source: Source, spans: list[slice], body: str
) -> str:
    ranges = ("-".join(map(str, sorted({span.start + 1, span.stop}))) for span in spans)
    where = f"{listing.file}:{','.join(ranges)}"
    if project is None:
        return f"meshbench {__version__}, {where}"
    digest = hashlib.sha256(body.encode()).hexdigest()[:_DIGEST_LENGTH]
    likeness = f"same text as {project.revision}"
    if digest != listing.digest:
        likeness = f"differs from {project.revision} (digest {digest})"
    origin = " ".join(filter(None, [project.url.removeprefix("https://"), source.revision]))
    return one_line(f"{origin} ({project.licence}), {where}; {likeness}")
