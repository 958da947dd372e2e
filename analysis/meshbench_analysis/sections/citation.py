"""What it takes to cite a run and to repeat it."""

import hashlib
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from meshbench import __version__
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.experiments import Analysis
from meshbench_analysis.output.ownership import digest_of
from meshbench_analysis.render.latex import latex_text
from meshbench_analysis.render.page import Section, Template
from meshbench_analysis.stats.conclusions import Conclusions, options_of, words_of

DIGEST_COMMAND = (
    "find . -type f -name '*.json' -not -path '*/.*' -print0 | LC_ALL=C sort -z "
    "| xargs -0 sha256sum | sha256sum"
)


def sections(analysis: Analysis, conclusions: Conclusions) -> Iterator[Section]:
    entries = list(map(_bibtex, analysis.campaigns))
    page = Template("cite.html", {"entries": entries, "command": DIGEST_COMMAND})
    yield Section("cite", "Cite this run", [page], {"citation.bib": "\n".join(entries)})


def _bibtex(campaign: Campaign) -> str:
    digest = raw_digest(campaign.path)
    title = ": ".join(filter(None, [f"meshbench run {campaign.name}", campaign.question]))
    fields = {
        "title": f"{{{latex_text(title)}}}",
        "key": "meshbench",
        "year": latex_text(campaign.method.get("Measured", "")[:4]),
        "howpublished": f"Report by meshbench {__version__}",
        "note": f"SHA-256 of the raw data: {digest}",
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@misc{{meshbench-{digest[:12]},\n{lines}}}\n"


def raw_digest(folder: Path) -> str:
    """What DIGEST_COMMAND prints there. A file that cannot be read has had its warning."""
    names = (
        file.relative_to(folder)
        for file in folder.rglob("*.json")
        if file.is_file() and not file.is_symlink() and os.access(file, os.R_OK)
    )
    visible = (name for name in names if not any(part.startswith(".") for part in name.parts))
    listing = hashlib.sha256()
    for name in sorted(visible, key=os.fsencode):
        listing.update(os.fsencode(f"{digest_of(folder / name)}  ./{name.as_posix()}\n"))
    return listing.hexdigest()


def repeating_command(campaign: Campaign) -> str:
    """Empty for data that meshbench did not measure."""
    if not campaign.arguments:
        return ""
    options = options_of(campaign.arguments[1:])
    for name in ("--out", "--shard"):
        options.pop(name, None)
    options["--seed"] = [campaign.method["Seed of the order"]]
    return shlex.join(["meshbench", campaign.arguments[0], *words_of(options)])
