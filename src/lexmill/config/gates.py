"""The thresholds that a candidate must meet, relative to the current release and the baseline, to be published."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from lexmill.config.base import Settings
from lexmill.config.scalars import get_scalar_value

Fraction = Annotated[float, Field(ge=0, le=1)]
STRICT_DRIFT_LIMITS = {"min_centred_cosine": 0.7, "min_neighbour_overlap": 0.35}


class GateSettings(Settings):
    """`off` or `null` disables a gate, and `on` keeps its default."""

    max_corpus_shrinkage: Fraction | None = 0.2
    """The maximum relative decrease in the number of training tokens."""
    max_vocabulary_shrinkage: Fraction | None = 0.25
    """The maximum fraction of the current release's words that are missing from the candidate."""
    max_new_word_share: Fraction | None = 0.3
    """The maximum fraction of training tokens whose word is new or ten times as frequent as before, beyond what
    corpus growth explains."""
    max_score_drop: Fraction | None = 0.05
    """The maximum drop in a score beyond its noise: absolute for vectors, and in relative perplexity for a language
    model."""
    min_centred_cosine: Fraction | None = 0.5
    """The minimum mean cosine similarity between a well-trained word's old and new vector, centered and aligned.
    The default rises to 0.7 for CBOW and skip-gram if the settings are the same and the corpus has changed little."""
    min_neighbour_overlap: Fraction | None = 0.15
    """The minimum fraction of a well-trained word's ten nearest neighbors that are unchanged. The default rises to
    0.35 where that of `min_centred_cosine` rises."""
    continuity: bool | None = True
    """Hold a release that consumers would have to rebuild for, unless a change to the config explains that."""

    def tighten_drift_limits(self) -> Self:
        """Return a copy with STRICT_DRIFT_LIMITS in place of the limits that have their default values."""
        fields = type(self).model_fields
        limits = {key: limit for key, limit in STRICT_DRIFT_LIMITS.items() if getattr(self, key) == fields[key].default}
        return self.model_copy(update=limits)

    @model_validator(mode="before")
    @classmethod
    def _expand_booleans(cls, content: Any) -> Any:
        """Replace true with the default and false with None, for one gate or for all."""
        if isinstance(content, bool):
            content = dict.fromkeys(cls.model_fields, content)
        if not isinstance(content, dict):
            return content
        return content | {
            key: field.default if is_enabled else None
            for key, field in cls.model_fields.items()
            if isinstance(is_enabled := get_scalar_value(content.get(key)), bool)
        }
