"""The copy that a session keeps of the files that its learners were made from."""

import filecmp
import itertools
import shutil
import sys
from pathlib import Path

from study.formats.files import replacing
from study.settings.model import ModelSettings

KEPT_FOLDER = "learners"
USERS_PACKAGES = "n400lab_learner_"


def keep_learner_files(study: Path, settings: ModelSettings, folder: Path) -> None:
    """Copy the files into `learners` in a session's `folder`, or into `learners-2` if they have changed since.

    Run the learners first: only then is it known which modules a lab's own learner imports from beside it.
    """
    files = _files(study.resolve(), settings)
    for number in itertools.count(1):
        kept = folder / (KEPT_FOLDER if number == 1 else f"{KEPT_FOLDER}-{number}")
        if all(filecmp.cmp(path, kept / name, shallow=False) for name, path in files.items() if (kept / name).exists()):
            break
    for name, path in files.items():
        if not (kept / name).exists():
            with replacing(kept / name) as draft:
                shutil.copyfile(path, draft)


def _files(study: Path, settings: ModelSettings) -> dict[Path, Path]:
    """Return each file by the name of its copy: its path in the study, or else its whole path under `elsewhere`."""
    own = [(study / name).resolve() for name in settings.learners]
    tables = [(study / name).resolve() for name in (settings.features, settings.embeddings, settings.network) if name]
    imported = [
        Path(file).resolve()
        for name, module in list(sys.modules.items())
        if name.startswith(USERS_PACKAGES) and (file := getattr(module, "__file__", None))
    ]
    beside = [path for path in imported if path.exists() and any(path.is_relative_to(file.parent) for file in own)]
    return {
        path.relative_to(study) if path.is_relative_to(study) else Path("elsewhere", *path.parts[1:]): path
        for path in (*own, *beside, *tables)
    }
