"""A session's epochs and quality page in a folder of results, beside the report that they belong to."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from analysis.dataset import Dataset
from analysis.preprocessing.cache import Cached
from study.formats.files import replacing, write_text
from study.settings.model import ModelSettings


@dataclass(frozen=True)
class Published:
    """The files of the session with this label in the folder `out`."""

    out: Path
    label: str

    @property
    def fif(self) -> Path:
        return self.out / "epochs" / f"{self.label}_epo.fif"

    @property
    def page(self) -> Path:
        return self.out / "quality" / f"{self.label}.html"

    @property
    def stamp(self) -> Path:
        """Says what the files were made from. It is removed first and written last."""
        return self.out / ".cache" / f"{self.label}.published"

    def is_current(self, origin: str, *, has_epochs: bool) -> bool:
        """Say whether all the files are there, and made from what `origin` stands for."""
        try:
            return self.stamp.read_text("utf-8") == origin and self.page.is_file() and self.fif.is_file() == has_epochs
        except OSError:
            return False

    def write(self, origin: str, cached: Cached, dataset: Dataset, model: ModelSettings) -> None:
        """Write the files. `dataset` holds that session alone."""
        self.stamp.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.stamp}.lock"):
            self.withdraw()
            with replacing(self.page) as draft:
                shutil.copyfile(cached.page, draft)
            if not dataset.trials.rejected.all():
                with replacing(self.fif) as draft:
                    dataset.to_mne(tau=model.tau, prior=model.prior).save(draft, verbose="error")
            write_text(self.stamp, origin)

    def withdraw(self) -> None:
        """Remove the files, with the drafts of a run that was killed."""
        for path in (self.stamp, self.fif, self.page):
            path.unlink(missing_ok=True)
            for draft in path.parent.glob(f".????????-{path.name}"):
                draft.unlink(missing_ok=True)
