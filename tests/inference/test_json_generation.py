import json

import pytest

from overread.benchmarks.reports import judging as reports
from overread.benchmarks.traces import judging as traces
from overread.inference.self_check import load_scorer
from overread.language.judge_replies import json_schema
from overread.models import GenerationParams, Question


@pytest.mark.parametrize("path", ["tree", "plain"])
def test_random_weights_write_the_judges_schemas(save_tiny, tmp_path, path):
    scorer = load_scorer(save_tiny(tmp_path), None, "float32")
    scorer.scoring_path = path

    def written(prefill, reply):
        schema = json_schema(reply) if reply else ""
        generation = GenerationParams(200 if schema else 8, prefill=prefill)
        return scorer.answer([], [Question("", "Judge.", generation=generation, schema=schema)])[0]

    answer = written(traces._PREFILL, traces._SectionReply)
    assert json.loads(answer.text)["verdict"] in ("correct", "hallucination", "miss")
    assert not answer.is_cut_off
    opening = written(reports.PREFILL, reports.REPLY_SCHEMAS[True]).text
    assert opening.startswith(('{"errors": []}', '{"errors": [{"category": "'))
    with pytest.raises(json.JSONDecodeError):
        json.loads(written(traces._PREFILL, None).text)
