"""The variables that carry the settings to child processes, and keep torch.compile's caches apart.

Only what we added is taken back, so whatever the program set meanwhile stays.
"""

from __future__ import annotations

import dataclasses
import getpass
import json
import os
import re
import tempfile
from pathlib import Path

from ._settings import Settings

SETTINGS = "TT_OPT_SETTINGS"
CACHE_FOLDER = "TORCHINDUCTOR_CACHE_DIR"
CACHE_TAG = "TORCH_COMPILE_CACHE_KEY_TAG"
STARTUP_FOLDER = str(Path(__file__).parent / "startup")


def _default_cache_folder() -> str:
    """PyTorch's."""
    try:
        user = re.sub(r'[\\/:*?"<>|]', "_", getpass.getuser())
    except (KeyError, OSError):  # In a container, a user may have no name.
        user = f"uid_{os.getuid()}" if hasattr(os, "getuid") else "unknown"
    return os.path.join(tempfile.gettempdir(), f"torchinductor_{user}")


def _assign(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def export(settings: Settings) -> None:
    # torch.compile stores cubins with its graphs, under keys that do not name Triton's back end.
    # Only newer versions read the tag.
    key = settings.cache_key()
    after = {
        CACHE_FOLDER: os.path.join(os.environ.get(CACHE_FOLDER) or _default_cache_folder(), key),
        CACHE_TAG: os.environ.get(CACHE_TAG, "") + key,
        "PYTHONPATH": os.pathsep.join(filter(None, [STARTUP_FOLDER, os.environ.get("PYTHONPATH")])),
    }
    changes = {name: (os.environ.get(name), value) for name, value in after.items()}
    record = {"settings": dataclasses.asdict(settings), "key": key, "changes": changes}
    os.environ.update({**after, SETTINGS: json.dumps(record)})


def _without_our_part(name: str, value: str, key: str) -> str:
    if name == "PYTHONPATH":
        return os.pathsep.join(each for each in value.split(os.pathsep) if each != STARTUP_FOLDER)
    return value.replace(key, "") if name == CACHE_TAG else value


def withdraw() -> None:
    if SETTINGS not in os.environ:
        return
    record = json.loads(os.environ.pop(SETTINGS))
    for name, (before, ours) in record["changes"].items():
        if (now := os.environ.get(name)) is not None:
            _assign(name, before if now == ours else _without_our_part(name, now, record["key"]))


def inherited() -> Settings:
    fields = json.loads(os.environ[SETTINGS])["settings"]
    return Settings(**{**fields, "leave": tuple(fields["leave"])})
