"""The same values, laid out otherwise in memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from reviewbot.worker.inputs.case import Case, Standing
from reviewbot.worker.inputs.values import map_arrays

WORDS = "on non-contiguous input"


def vary(case: Case) -> Iterator[Case]:
    namespace = case.inputs.namespace
    docs = [namespace.target.doc, case.inputs.api.doc if case.inputs.api else ""]
    strided = map_arrays(case.arguments, lambda array: replace(array, strided=bool(array.shape)))
    is_a_view = namespace.is_listed("viewing-functions", namespace.target.qualname.rpartition(".")[2])
    if strided != case.arguments and not (is_a_view or any("contiguous" in doc.lower() for doc in docs)):
        yield case.varying(WORDS, Standing.ALLOWED, sample={**case.sample, **strided})
