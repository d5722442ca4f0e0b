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

    def update(self, cached: Cached, dataset: Dataset, model: ModelSettings) -> None:
        """Write the files, unless they are up to date. `dataset` holds that session alone."""
        wanted = f"{cached.key} {model.tau} {model.prior} {dataset.categories}"
        has_epochs = not dataset.trials.rejected.all()
        self.stamp.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.stamp}.lock"):
            is_whole = self.stamp.is_file() and self.page.is_file() and self.fif.is_file() == has_epochs
            if is_whole and self.stamp.read_text("utf-8") == wanted:
                return
            self.withdraw()
            with replacing(self.page) as draft:
                shutil.copyfile(cached.page, draft)
            if has_epochs:
                with replacing(self.fif) as draft:
                    dataset.to_mne(tau=model.tau, prior=model.prior).save(draft, verbose="error")
            write_text(self.stamp, wanted)

    def withdraw(self) -> None:
        """Remove the files, with the drafts of a run that was killed."""
        for path in (self.stamp, self.fif, self.page):
            path.unlink(missing_ok=True)
            for draft in path.parent.glob(f".????????-{path.name}"):
                draft.unlink(missing_ok=True)
