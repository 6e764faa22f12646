"""The settings that the drawing analyses share. Each analysis joins the ones that it uses."""

from __future__ import annotations

from dataclasses import dataclass

from gazekin.core.analyses.declaration import parameter
from gazekin.core.analyses.saliency_models import DEFAULT_MODEL, MODELS
from gazekin.core.methods.dbn.tracing import PAPER_STEP_DEG
from gazekin.core.methods.dbn.training import PAPER_SEQUENCES

PAPER_PRESET = {"paper": {"fixations": "paper"}}


@dataclass(frozen=True)
class Pictures:
    pictures: int = parameter(
        3,
        "Pictures drawn",
        low=0,
        high=100,
        help="How many of the pictures get figures of their own. Tables and statistics cover them all.",
    )


@dataclass(frozen=True)
class Fixations:
    fixations: str = parameter(
        "study",
        "Fixations",
        choices=("study", "paper"),
        help="By the study's event detector, or by the paper's I-DT (2°, 100 ms).",
    )


@dataclass(frozen=True)
class SaliencyModel:
    saliency_model: str = parameter(DEFAULT_MODEL, "Saliency model", choices=tuple(MODELS))


@dataclass(frozen=True)
class Seed:
    seed: int = parameter(0, "Seed", low=0, high=2**31 - 1)


@dataclass(frozen=True)
class Baselines(Seed):
    baselines: int = parameter(
        10_000, "Random baselines", low=10, high=1_000_000, help="Random maps or scanpaths.", advanced=True
    )


@dataclass(frozen=True)
class Simulation(Seed, SaliencyModel):
    step_deg: float = parameter(PAPER_STEP_DEG, "DBN step", "°", low=0.5, high=6)
    inhibition_deg: float = parameter(
        1.5, "Inhibition of return", "°", low=0.2, high=20, help="σ around each winner.", advanced=True
    )
    sequences: int = parameter(
        PAPER_SEQUENCES, "DBN training sequences", low=100, high=1_000_000, advanced=True
    )
    px_per_deg: float | None = parameter(
        None,
        "Picture's scale",
        "px/°",
        low=4,
        high=2000,
        help="For the models. If empty, as the subjects saw it, or else the paper's 20 px/°.",
        advanced=True,
    )


@dataclass(frozen=True)
class StringGrid:
    string_rows: int = parameter(6, "String grid rows", low=1, high=100, advanced=True)
    string_columns: int = parameter(6, "String grid columns", low=1, high=100, advanced=True)

    @property
    def string_grid(self) -> tuple[int, int]:
        return self.string_rows, self.string_columns
