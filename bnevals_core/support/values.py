"""The base of the small immutable models that move through the pipeline."""

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Frozen, and built on first use so that importing a module of them stays cheap."""

    model_config = ConfigDict(frozen=True, defer_build=True)
