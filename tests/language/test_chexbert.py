import json
import os

import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from overread.cli import main
from overread.core.errors import BadInputError
from overread.language.labeller import Mention, load_labeller, statuses

# The columns of CheXbert's output, in order, and the meaning of each class.
COLUMNS = (
    "enlarged_cardiomediastinum cardiomegaly lung_opacity lung_lesion edema consolidation pneumonia"
    " atelectasis pneumothorax pleural_effusion pleural_other fracture support_devices"
)
CLASSES = {1: "positive", 2: "negative", 3: "uncertain"}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "no", "left", "effusion", "##s", ".", "big"]


def network(biases=None):
    """Laid out as the published model is. With `biases`, each head always gives that class."""
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(WORDS),
        hidden_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=16,
        initializer_range=0.1,
    )
    model = torch.nn.Module()
    model.bert = BertModel(config)
    model.linear_heads = torch.nn.ModuleList(torch.nn.Linear(128, n) for n in [4] * 13 + [2])
    for number, head in enumerate(model.linear_heads if biases else ()):
        head.weight.data.zero_()
        head.bias.data = torch.eye(len(head.bias))[biases.get(number, 0)]
    return model.eval()


def save(folder, model):
    weights = {f"module.{name}": tensor for name, tensor in model.state_dict().items()}
    torch.save({"epoch": 1, "model_state_dict": weights}, folder / "chexbert.pth")
    (folder / "vocab.txt").write_text("\n".join(WORDS) + "\n")
    return folder / "chexbert.pth"


def test_labels_are_those_of_the_saved_network(tmp_path):
    model = network()
    labeller = load_labeller(save(tmp_path, model))
    tokenizer = BertTokenizer.from_pretrained(tmp_path)
    seen = []
    for text in ("No effusions.", "Big LEFT effusion.", "big heart"):
        summary = model.bert(**tokenizer(text, return_tensors="pt")).last_hidden_state[0, 0]
        classes = [int(head(summary).argmax()) for head in model.linear_heads]
        expected = {
            name: CLASSES[each]
            for name, each in zip(COLUMNS.split(), classes, strict=False)
            if each
        }
        assert statuses(labeller(text)) == expected
        seen.append(expected)
    assert seen != [seen[0]] * 3


def test_the_network_decides_and_the_rules_lend_the_span(tmp_path):
    labeller = load_labeller(save(tmp_path, network({9: 3})))
    assert labeller("HISTORY: Effusion.\n\nNo left effusion. Edema.") == [
        Mention("pleural_effusion", "uncertain", 28, 36, side="left"),
        Mention("pleural_effusion", "uncertain", 38, 44),
    ]
    assert labeller("") == []


def test_the_end_of_a_sentence_that_does_not_fit_is_read(tmp_path):
    labeller = load_labeller(save(tmp_path, network()))
    start, end = "big " * 14, "no left effusions"
    apart = {(each.finding, each.status) for text in (start, end) for each in labeller(text)}
    assert {(each.finding, each.status) for each in labeller(start + end)} == apart
    assert apart != {(each.finding, each.status) for each in labeller(start)}


def test_the_command_takes_a_checkpoint(tmp_path, capsys):
    (tmp_path / "in.jsonl").write_text('{"id": 1, "text": "No effusion."}')
    checkpoint = save(tmp_path, network({1: 1, 8: 2, 13: 1}))
    assert main(["label", str(tmp_path / "in.jsonl"), "--checkpoint", str(checkpoint)]) == 0
    expected = {"positive": ["cardiomegaly"], "uncertain": [], "negative": ["pneumothorax"]}
    assert json.loads(capsys.readouterr().out) == {"id": 1, **expected}


class Runs:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


def test_code_in_a_checkpoint_is_not_run(tmp_path):
    torch.save({"model_state_dict": Runs(tmp_path / "ran")}, tmp_path / "chexbert.pth")
    with pytest.raises(BadInputError, match="does not hold plain PyTorch weights"):
        load_labeller(tmp_path / "chexbert.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "is not a file"),
        (lambda path: path.write_bytes(path.read_bytes()[:999]), "does not hold plain PyTorch"),
        (lambda path: torch.save({"w": torch.zeros(1)}, path), "is not BERT with 14 linear heads"),
        (lambda path: path.with_name("vocab.txt").unlink(), "has no vocabulary; put the vocab.txt"),
        (lambda path: path.with_name("vocab.txt").write_text("[CLS]"), "vocabulary of 11 words"),
    ],
)
def test_a_bad_checkpoint_is_named_with_its_cure(tmp_path, spoil, message):
    spoil(path := save(tmp_path, network()))
    with pytest.raises(BadInputError, match=f"chexbert.pth: .*{message}"):
        load_labeller(path)


def test_a_missing_head_is_not_left_random(tmp_path):
    model = network()
    del model.linear_heads[12:]
    with pytest.raises(BadInputError, match="14 linear heads"):
        load_labeller(save(tmp_path, model))
