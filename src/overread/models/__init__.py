"""The contract that a back end is written against. `providers/` holds the built-in ones."""

from overread.core.answers import Answer
from overread.core.batching import Model, StreamingModel, VolumeModel
from overread.core.questions import (
    Batch,
    Estimate,
    GenerationParams,
    GroundTruth,
    Identity,
    Question,
    Region,
    Unsupported,
)
from overread.core.requests import Message, TraceRequest
from overread.models.backend import Backend
from overread.models.parts import (
    DescribesModel,
    EstimatesCost,
    GivesRemarks,
    HasWeights,
    RewordsPrompts,
    Served,
)
from overread.models.promptless import CaptionBackend, ClaimBackend

__all__ = [
    "Answer",
    "Backend",
    "Batch",
    "CaptionBackend",
    "ClaimBackend",
    "DescribesModel",
    "Estimate",
    "EstimatesCost",
    "GenerationParams",
    "GivesRemarks",
    "GroundTruth",
    "HasWeights",
    "Identity",
    "Message",
    "Model",
    "Question",
    "Region",
    "RewordsPrompts",
    "Served",
    "StreamingModel",
    "TraceRequest",
    "Unsupported",
    "VolumeModel",
]
