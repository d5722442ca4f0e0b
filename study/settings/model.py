"""Settings for the learners."""

from pydantic import PositiveFloat

from study.formats.yaml_files import Section
from study.settings.types import FilePath


class ModelSettings(Section):
    """The learners whose surprise is computed live and fitted to the EEG."""

    tau: PositiveFloat = 3.0
    """The learner's memory, in words, during a session. The analysis estimates its own."""
    prior: PositiveFloat = 1.0
    """The count that each category or feature starts with, which is never forgotten."""
    features: FilePath | None = None
    """A table with a `word` column and a column from 0 to 1 for each feature. It adds `feature_surprise`."""
    embeddings: FilePath | None = None
    """A table with a `word` column and a column for each dimension. It adds `embedding_surprise`."""
    embedding_noise: PositiveFloat = 1.0
    """How much a word varies around its context, as a multiple of the embeddings' variance. More learns slower."""
    network: FilePath | None = None
    """A network from `n400lab semantics train`, for sessions of sentences. It adds `network_surprisal` and more."""
    language_model: FilePath | None = None
    """A causal language model's folder or hub name, such as openai-community/gpt2. It adds `lm_surprisal`."""
    learners: tuple[FilePath, ...] = ()
    """Python files with learners of your own. They are run, so list only files that you trust."""
