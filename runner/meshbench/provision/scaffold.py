"""Writes the folder of a new VPN, as one that already works."""

import shutil
from pathlib import Path

from meshbench.catalog.loading import NAME_RULE, is_valid_name
from meshbench.catalog.nix import declarations_root
from meshbench.model.errors import BadInputError
from meshbench.model.trial import ALL_HOSTS, BARE_LINK

_TEMPLATE = Path(__file__).with_name("template")
_LONGEST_INTERFACE = 15


def write_module(name: str, modules: Path | None) -> Path:
    """Make the folder `name` in `modules`, or among the checkout's own modules."""
    if not is_valid_name(name):
        raise BadInputError(
            f"{name!r} cannot name a VPN. Use {NAME_RULE}, "
            f"other than {BARE_LINK!r} and {ALL_HOSTS!r}."
        )
    parent = modules or _checkout_modules()
    folder = parent / name
    try:
        if (parent / "vpn.nix").exists():
            raise BadInputError(f"{parent} is a VPN's own folder. Name the folder above it.")
        if folder.exists() or folder.is_symlink():
            raise BadInputError(f"{folder} exists already. Edit it, or choose another name.")
        folder.mkdir(parents=True)
        _fill(folder, name)
    except OSError as error:
        raise BadInputError(
            f"Cannot write {folder}: {error.strerror}. Name a folder of your own with --modules."
        ) from error
    return folder


def _checkout_modules() -> Path:
    root = declarations_root()
    if root.is_relative_to(Path(__file__).resolve().parents[1]):
        raise BadInputError(
            "This meshbench is not run from a checkout, so an upgrade would remove a VPN that is "
            "added to it. Name a folder of your own with --modules."
        )
    return root / "clanModules"


def _fill(folder: Path, name: str) -> None:
    interface = f"mb-{name}"[:_LONGEST_INTERFACE]
    try:
        for file in _TEMPLATE.iterdir():
            text = file.read_text().replace("@name@", name).replace("@interface@", interface)
            (folder / file.name).write_text(text)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
