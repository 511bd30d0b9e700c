"""What watches a deferred task's pod in Airflow's triggerer."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from airflow.providers.cncf.kubernetes.triggers.pod import KubernetesPodTrigger
from airflow.triggers.base import TriggerEvent

# A worker takes up to five seconds to report that its task has deferred. If the task has resumed
# by then, the scheduler takes the report for a crash, and spends a retry on it.
_DELAY_S = 8


class StagePodTrigger(KubernetesPodTrigger):
    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.{type(self).__name__}", super().serialize()[1]

    async def run(self) -> AsyncIterator[TriggerEvent]:
        await asyncio.sleep(_DELAY_S)
        async for event in super().run():
            yield event
